// Global constructors, exceptions, virtual calls, library calls and a loop to vectorise, with no headers.
extern "C" double sqrt(double);
extern "C" int puts(const char *);

struct Shape {
    virtual ~Shape() {}
    virtual double side() const = 0;
};

struct Square : Shape {
    double area;
    explicit Square(double a) : area(a) { puts("made a square"); }
    double side() const override { return sqrt(area); }
};

static Square unit(1.0);

template <typename T> T sum(const T *values, int count) {
    T total = 0;
    for (int i = 0; i < count; i++)
        total += values[i];
    return total;
}

double measure(const Shape *shape, const int *weights, int count) {
    try {
        return (shape ? shape : &unit)->side() * sum(weights, count);
    } catch (int code) {
        return code;
    }
}
