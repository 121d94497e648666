// Throws through destructors and virtual calls, and catches by base class.
#include <cstdio>

namespace {

struct Fault {
    int code;
};

struct Overflow : Fault {
    explicit Overflow(int code) : Fault{code} {}
};

struct Guard {
    const char *name;
    ~Guard() {
        std::printf("leaving %s\n", name);
    }
};

struct Step {
    virtual ~Step() = default;
    virtual int take(int number) const = 0;
};

struct Double : Step {
    int take(int number) const override {
        const Guard guard{"take"};
        if (number > 20)
            throw Overflow(number);
        return 2 * number;
    }
};

const Guard outermost{"the program"};

} // namespace

int main() {
    const Step *step = new Double;
    try {
        try {
            for (int number = 3;; number = step->take(number))
                std::printf("%d\n", number);
        } catch (int) {
            std::puts("wrong handler");
        } catch (...) {
            std::puts("passing it on");
            throw;
        }
    } catch (const Fault &fault) {
        std::printf("caught %d\n", fault.code);
    }
    delete step;
}
