"""Runs mrfs on random tables in random dialects, and holds its results to Python's csv.

Usage: random_tables.py FIRST_SEED ROUNDS, in an empty directory.
"""
import collections
import csv
import decimal
import glob
import io
import os
import random
import shutil
import subprocess
import sys
import urllib.parse

NAMES = ["id", "key", "note, \"long\"\nname", "amount"]
PIECES = ["a", "b", "é", " ", ",", ";", "\t", "|", '"', "'", "\\", "\n", "\r\n", "/", "%", "key", "x" * 70]


class Round:
    def __init__(self, seed):
        self.random = r = random.Random(seed)
        separator, quote = r.choice(",,;\t|\x01"), r.choice(['"', '"', "'", None])
        escape = r.choice([None, None, "\\"]) if quote else "\\"
        self.dialect = dict(delimiter=separator, quotechar=quote, escapechar=escape, doublequote=not escape or r.random() < 0.5,
                            quoting=r.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]) if quote else csv.QUOTE_NONE)
        self.flags = ["--separator", r"\001"] if separator == "\x01" else []
        self.flags += ["--quote", quote or "none"] * (quote != '"') + ["--escape", "\\"] * bool(escape)
        keys = [self.text() for _ in range(r.choice([1, 4, 30]))]
        amount = lambda: r.choice(["", str(r.randint(-99, 99)), "%.2f" % r.uniform(-9, 9), "%de-2" % r.randint(1, 9)])
        self.rows = [[str(i), r.choice(keys), self.text(), amount()] for i in range(r.choice([0, 1, 20, 300, 6000]))]
        self.rows += [NAMES[:3] + [""]] * r.randint(0, 1)
        self.size = self.save()

    def text(self):
        return "".join(self.random.choices(PIECES, k=self.random.randint(0, 4)))

    def save(self):
        """Spreads the rows over files, as different programs would save them."""
        r, size = self.random, 0
        cut = r.randint(0, len(self.rows))
        os.mkdir("in")
        for i, rows in enumerate(r.choice([[self.rows], [self.rows[:cut], self.rows[cut:]]])):
            text = r.choice(["", "\ufeff"])
            ends = r.choice([["\n"], ["\r\n"], ["\n", "\r\n"]])
            for row in [NAMES] + rows:
                line = io.StringIO()
                csv.writer(line, lineterminator="\r\n", **self.dialect).writerow(row)
                text += line.getvalue()[:-2] + r.choice(ends)
            with open("in/%d.csv" % i, "w", newline="", encoding="utf-8") as f:
                size += f.write(text)
        return size

    def mrfs(self, *args):
        self.last = args
        done = subprocess.run(["mrfs", *args], capture_output=True)
        assert done.returncode == 0 and not done.stderr, done.stderr
        return done.stdout.decode()

    def run(self, *args):
        r = self.random
        how = ["--split-size", str(self.size // r.choice([1, 2, 5, 13]) + 1), "-j", str(r.randint(1, 3)), "--memory", r.choice(["1", "64M"])]
        return self.mrfs("run", "-q", "in", "--table", *self.flags, *how, *r.choice([[], ["--map", "cat"]]), *args)

    def parse(self, text, header=NAMES):
        rows = list(csv.reader(io.StringIO(text, newline=""), strict=True, **self.dialect))
        assert rows[0] == header, rows[0]
        return rows[1:]

    def parse_file(self, path):
        with open(path, newline="", encoding="utf-8") as f:
            return self.parse(f.read())

    def check(self):
        r = self.random
        assert self.parse(self.run()) == self.rows

        self.run("--key-by", "key", "--sort", "key:r,amount:g", "--total-order", "--reducers", str(r.randint(1, 5)), "-o", "sorted")
        parts = [self.parse_file(path) for path in sorted(glob.glob("sorted/part-r-*.?sv"))]
        want = sorted(self.rows, key=lambda row: decimal.Decimal(row[3] or "-inf"))
        want.sort(key=lambda row: row[1].encode(), reverse=True)
        assert sum(parts, []) == want
        assert sum(len({row[1] for row in part}) for part in parts) == len({row[1] for row in want})
        assert self.parse(self.mrfs("cat", "sorted", "--split-size", str(self.size // 7 + 1))) == want

        groups = collections.defaultdict(list)
        for row in self.rows:
            groups[row[1]].append(row)
        name, fold = r.choice([("sum", sum), ("min", min), ("max", max)])
        got = self.parse(self.run("--key-by", "key", "--reduce", ":%s amount" % name, "--reducers", str(r.randint(1, 3))), ["key", name])
        amounts = {key: [decimal.Decimal(row[3]) for row in rows if row[3]] for key, rows in groups.items()}
        assert len(got) == len(groups)
        assert {key: value and decimal.Decimal(value) for key, value in got} == {key: fold(a) if a else "" for key, a in amounts.items()}

        self.run("-o", "routed", "--route", r.choice(["k={col:key}/{file}", "k={col:2}/all.csv"]))
        routed = collections.defaultdict(list)
        for path in sorted(glob.glob("routed/k=*/*")):
            routed[urllib.parse.unquote(path.split("/")[1][2:])] += self.parse_file(path)
        long = [key for key in groups if len(urllib.parse.quote(key)) > 250]  # such a name is shortened
        assert routed == groups or long and sorted(routed.values()) == sorted(groups.values())


first, rounds = map(int, sys.argv[1:])
for seed in range(first, first + rounds):
    for name in "in", "sorted", "routed":
        shutil.rmtree(name, ignore_errors=True)
    case = Round(seed)
    try:
        case.check()
    except Exception:
        print("seed", seed, "failed at: mrfs", case.last, file=sys.stderr)
        raise
print(rounds, "rounds")
