// C++ for scripts/real-code to compile: exceptions, containers, streams, virtual calls, atomics,
// thread-local storage, varargs and a dynamic alloca. It is never linked.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdarg>
#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

struct Overdrawn : std::runtime_error {
  std::int64_t missing;
  Overdrawn(const std::string &account, std::int64_t missing)
      : std::runtime_error(account + " lacks " + std::to_string(missing)), missing(missing) {}
};

struct Account {
  std::string name;
  std::int64_t cents = 0;
  explicit Account(std::string name) : name(std::move(name)) {}
  virtual ~Account() = default;
  virtual std::int64_t floor() const { return 0; }
  virtual double rate() const = 0;

  void add(std::int64_t amount) {
    std::int64_t sum;
    if (__builtin_add_overflow(cents, amount, &sum)) throw std::overflow_error(name);
    if (sum < floor()) throw Overdrawn(name, floor() - sum);
    cents = sum;
  }
};

struct Savings : Account {
  using Account::Account;
  double rate() const override { return cents > 100000 ? 0.03 : 0.01; }
};

struct Credit : Account {
  using Account::Account;
  std::int64_t floor() const override { return -50000; }
  double rate() const override { return cents < 0 ? 0.19 : 0.0; }
};

struct Open { std::string name; bool is_credit; };
struct Transfer { std::string from, to; std::int64_t cents; };
struct Interest { unsigned days; };
using Command = std::variant<Open, Transfer, Interest>;

std::atomic<std::uint64_t> commands_run;
std::atomic<std::int32_t> largest;
std::atomic<std::uint8_t> seen_kinds;
std::atomic_flag busy = ATOMIC_FLAG_INIT;
thread_local int depth;
static thread_local std::string last_error;

struct Exclusive {
  Exclusive() { while (busy.test_and_set(std::memory_order_acquire)) {} ++depth; }
  ~Exclusive() { --depth; busy.clear(std::memory_order_release); }
};

void note_amount(std::int32_t amount) {
  auto known = largest.load(std::memory_order_relaxed);
  while (known < amount && !largest.compare_exchange_weak(known, amount)) {}
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

class Ledger {
  std::map<std::string, std::shared_ptr<Account>> accounts;
  std::unordered_map<std::string, unsigned> refusals;
  std::deque<Command> history;
  std::vector<std::function<void(const Account &)>> watchers;

  void apply(const Open &open) {
    if (accounts.count(open.name)) throw std::invalid_argument("duplicate " + open.name);
    if (open.is_credit) accounts[open.name] = std::make_shared<Credit>(open.name);
    else accounts[open.name] = std::make_shared<Savings>(open.name);
  }

  void apply(const Transfer &transfer) {
    auto from = accounts.at(transfer.from), to = accounts.at(transfer.to);
    from->add(-transfer.cents);
    try {
      to->add(transfer.cents);
    } catch (...) {
      from->add(transfer.cents);
      throw;
    }
    note_amount(static_cast<std::int32_t>(transfer.cents));
    for (auto &watcher : watchers) watcher(*to);
  }

  void apply(const Interest &interest) {
    for (auto &[name, account] : accounts) {
      double growth = std::pow(1 + account->rate(), interest.days / 365.0) - 1;
      account->add(std::llround(growth * static_cast<double>(account->cents)));
    }
  }

public:
  bool run(const Command &command);
  void watch(std::ostream &log);
  std::string statement() const;
};

bool Ledger::run(const Command &command) {
  Exclusive guard;
  commands_run.fetch_add(1, std::memory_order_relaxed);
  seen_kinds |= 1 << command.index();
  try {
    std::visit([this](const auto &each) { apply(each); }, command);
  } catch (const Overdrawn &error) {
    ++refusals[error.what()];
    return false;
  } catch (const std::logic_error &error) {
    last_error = error.what();
    return false;
  }
  history.push_back(command);
  if (history.size() > 64) history.pop_front();
  return true;
}

void Ledger::watch(std::ostream &log) {
  watchers.emplace_back([&log](const Account &account) { log << account.name << '\n'; });
}

std::string Ledger::statement() const {
  std::vector<const Account *> order;
  for (auto &entry : accounts) order.push_back(entry.second.get());
  std::sort(order.begin(), order.end(), [](auto *a, auto *b) { return a->cents > b->cents; });
  std::ostringstream out;
  for (auto *account : order) out << account->name << ' ' << account->cents / 100.0 << '\n';
  auto add = [](std::int64_t sum, const Account *account) { return sum + account->cents; };
  out << std::accumulate(order.begin(), order.end(), std::int64_t{0}, add);
  return out.str();
}

std::optional<Command> parse(const std::string &line) {
  std::istringstream in(line);
  std::string verb, first, second, third;
  if (!(in >> verb >> first)) return std::nullopt;
  in >> second >> third;
  switch (verb[0]) {
  case 'c': return Open{first, true};
  case 's': return Open{first, false};
  case 't': return Transfer{first, second, std::stoll(third)};
  case 'i': return Interest{static_cast<unsigned>(std::stoul(first))};
  case 'y': return Interest{365};
  default: throw std::domain_error(verb);
  }
}

double weighted_sum(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  double sum = 0;
  while (count-- > 0) {
    int weight = va_arg(arguments, int);
    sum += weight * va_arg(arguments, double);
  }
  va_end(arguments);
  return sum;
}

int median(const int *values, std::size_t count) {
  auto *copy = static_cast<int *>(__builtin_alloca(count * sizeof(int)));
  std::memcpy(copy, values, count * sizeof(int));
  std::nth_element(copy, copy + count / 2, copy + count);
  return copy[count / 2];
}

Ledger &shared_ledger() {
  static Ledger ledger;
  return ledger;
}
