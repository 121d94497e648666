// Calls, arithmetic, strings, objects, sorting, JSON, regular expressions and exceptions.
function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
function primes(limit) {
  var crossed = [], count = 0;
  for (var i = 2; i < limit; i++) {
    if (crossed[i]) continue;
    count++;
    for (var j = i * i; j < limit; j += i) crossed[j] = true;
  }
  return count;
}
var records = [], counts = {}, caught = 0, seed = 1;
for (var i = 0; i < 12000; i++) {
  seed = (seed * 48271) % 2147483647;
  records.push({ id: i, name: "item" + seed.toString(36), weight: seed / 977 });
}
records.sort(function (a, b) { return a.weight - b.weight; });
var text = JSON.stringify(records);
JSON.parse(text).forEach(function (record) {
  var key = record.name.replace(/[aeiou\d]+/g, "_").slice(0, 6).toUpperCase();
  counts[key] = (counts[key] || 0) + 1;
  try {
    if (record.id % 7 === 0) null.member;
  } catch (error) {
    caught += error instanceof TypeError;
  }
});
[fibonacci(26), primes(60000), text.length, Object.keys(counts).length, caught, records[99].name].join(" ");
