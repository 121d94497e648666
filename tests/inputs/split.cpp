// Exceptions across parts, the order of initialisation, and the standard library's inline functions.
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

struct Loud {
    std::string name;
    explicit Loud(std::string given);
    ~Loud() { std::printf("end %s\n", name.c_str()); }
};
Loud::Loud(std::string given) : name(std::move(given)) { std::printf("start %s\n", name.c_str()); }

Loud zulu("zulu");
inline Loud shared("inline");
static Loud alpha("alpha");
template <int N> struct Holder { static Loud member; };
template <int N> Loud Holder<N>::member("member " + std::to_string(N));

inline int &calls() {
    static Loud once("once");
    static int count;
    return count;
}

namespace {
struct BadToken : std::runtime_error {
    using std::runtime_error::runtime_error;
};
struct Operation {
    virtual ~Operation() = default;
    virtual long apply(long a, long b) const = 0;
};
struct Divide : Operation {
    long apply(long a, long b) const override { return b ? a / b : throw std::domain_error("by zero"); }
};
struct Add : Operation {
    long apply(long a, long b) const override { return a + b; }
};
} // namespace

__attribute__((noinline)) static long evaluate(const std::vector<std::string> &words) {
    Loud scope("scope " + std::to_string(++calls()));
    std::map<std::string, std::unique_ptr<Operation>> operations;
    operations["/"] = std::make_unique<Divide>();
    operations["+"] = std::make_unique<Add>();
    std::vector<long> stack;
    for (const std::string &word : words) {
        if (auto found = operations.find(word); found != operations.end()) {
            const long right = stack.at(stack.size() - 1);
            stack.pop_back();
            stack.at(stack.size() - 1) = found->second->apply(stack.back(), right);
        } else if (word == "?") {
            throw BadToken(word);
        } else {
            stack.push_back(std::stol(word));
        }
    }
    return stack.at(0);
}

__attribute__((noinline)) void report(const std::function<long()> &work) {
    try {
        std::printf("%ld\n", work());
    } catch (const BadToken &error) {
        std::printf("bad token %s\n", error.what());
    } catch (const std::logic_error &) {
        std::printf("logic error after %d\n", calls());
    }
}

int main() {
    std::puts(Holder<1>::member.name.c_str());
    for (const std::vector<std::string> &words :
         std::vector<std::vector<std::string>>{{"8", "2", "/", "3", "+"}, {"1", "0", "/"}, {"?"}, {"x"}, {}})
        report([&] { return evaluate(words); });
}
