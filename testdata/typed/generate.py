"""Writes the Parquet and Avro fixtures beside this file, with pyarrow and fastavro.

NAME.jsonl is how NAME.parquet, NAME.avro and each NAME-VARIANT must show. Run it with the
Python that need_python in scripts/lib.sh makes.
"""
import datetime as dt
import json
import os
import random
import uuid
from decimal import Decimal

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq

os.chdir(os.path.dirname(os.path.abspath(__file__)))
NULL = (None, "null")
MARK = b"0123456789abcdef"


def expect(name, columns):
    """Each column is (name, type, values), and each value is (as stored, as shown)."""
    with open(name + ".jsonl", "w", encoding="utf-8") as out:
        for row in zip(*(values for _, _, values in columns)):
            cells = (f'"{column[0]}":{shown}' for column, (_, shown) in zip(columns, row))
            print("{" + ",".join(cells) + "}", file=out)


def table(columns):
    return pa.table({name: pa.array([v for v, _ in values], kind) for name, kind, values in columns})


def same(*values):
    return [(v, json.dumps(v, separators=(",", ":"), ensure_ascii=False)) for v in values]


def decimals(*texts):
    return [(Decimal(text), text) for text in texts] + [NULL]


def ends(bits, signed):
    return same(-(1 << bits - 1) if signed else 0, (1 << bits - signed) - 1, None)


ID = "01234567-89ab-cdef-0123-456789abcdef"
STRINGS = same('é "q", \\ \t\r\n\x01 😀', "", None)
BYTES = [(b"\x00\xff\xfe", '"AP/+"'), (b"", '""'), NULL]
DATES = [(dt.date(1, 1, 1), '"0001-01-01"'), (dt.date(2024, 2, 29), '"2024-02-29"'), NULL]
FLOATS = [(1.1, "1.1"), (float("-inf"), '"-Infinity"'), (float("nan"), '"NaN"')]
DOUBLES = [(-0.0, "-0.0"), (1e300, "1e+300"), (0.1 + 0.2, "0.30000000000000004")]
TIME_MS = [(0, '"00:00:00"'), (86399999, '"23:59:59.999"'), NULL]
TIME_US = [(1, '"00:00:00.000001"'), (3600500000, '"01:00:00.5"'), NULL]
INSTANT_MS = [(-1, '"1969-12-31T23:59:59.999Z"'), (253402300800000, '"10000-01-01T00:00:00Z"'), NULL]
LOCAL_US = [(0, '"1970-01-01T00:00:00"'), (1717199940000001, '"2024-05-31T23:59:00.000001"'), NULL]
LOCAL_NS = [(-1, '"1969-12-31T23:59:59.999999999"'), (2**63 - 1, '"2262-04-11T23:47:16.854775807"'), NULL]

types = [
    ("boolean", pa.bool_(), same(True, False, None)),
    *((f"int{bits}", getattr(pa, f"int{bits}")(), ends(bits, True)) for bits in (8, 16, 32, 64)),
    *((f"uint{bits}", getattr(pa, f"uint{bits}")(), ends(bits, False)) for bits in (8, 16, 32, 64)),
    ("half", pa.float16(), same(-1.5, 65504.0, None)),
    ("float", pa.float32(), FLOATS),
    ("double", pa.float64(), DOUBLES),
    ("decimal9", pa.decimal128(9, 2), decimals("-0.05", "9999999.90")),
    ("decimal18", pa.decimal128(18, 0), decimals("-" + "9" * 18, "0")),
    ("decimal38", pa.decimal128(38, 10), decimals("-" + "9" * 28 + "." + "9" * 10, "1.0000000000")),
    ("decimal60", pa.decimal256(60, 60), decimals("0." + "7" * 60, "-0." + "0" * 59 + "1")),
    ("string", pa.string(), STRINGS),
    ("json", pa.json_(), same('{"a": 1}', "[]", None)),
    ("binary", pa.binary(), BYTES),
    ("fixed", pa.binary(3), [BYTES[0], (b"abc", '"YWJj"'), NULL]),
    ("uuid", pa.uuid(), [(uuid.UUID(ID).bytes, f'"{ID}"'), NULL, NULL]),
    ("date", pa.date32(), DATES),
    ("time_ms", pa.time32("ms"), TIME_MS),
    ("time_us", pa.time64("us"), TIME_US),
    ("time_ns", pa.time64("ns"), [(1, '"00:00:00.000000001"'), NULL, NULL]),
    ("instant_ms", pa.timestamp("ms", "UTC"), INSTANT_MS),
    ("local_us", pa.timestamp("us"), LOCAL_US),
    ("local_ns", pa.timestamp("ns"), LOCAL_NS),
    ("nothing", pa.null(), [NULL] * 3),
    ("lists", pa.list_(pa.list_(pa.int32())), same([[1, None], [], None, [2]], [], None)),
    ("map", pa.map_(pa.int32(), pa.list_(pa.string())), [([(1, ["a"]), (2, None)], '{"1":["a"],"2":null}'), ([], "{}"), NULL]),
    ("struct", pa.struct([("a", pa.int32()), ("b", pa.list_(pa.struct([("c", pa.string())])))]),
     same({"a": 1, "b": [{"c": "x"}, None, {"c": None}]}, {"a": None, "b": None}, None)),
]
expect("types", types)
pq.write_table(table(types), "types.parquet", store_schema=False, write_statistics=False)
pq.write_table(table(types), "types-integers.parquet", store_schema=False, write_statistics=False, store_decimal_as_integer=True, use_dictionary=False)

int96 = [("at", pa.timestamp("ns"), LOCAL_NS)]
expect("int96", int96)
pq.write_table(table(int96), "int96.parquet", use_deprecated_int96_timestamps=True)


def optional(kind, logical=None, **more):
    return ["null", {"type": kind, "logicalType": logical, **more} if logical or more else kind]


def write_avro(path, columns, **options):
    fields = [{"name": name, "type": kind} for name, kind, _ in columns]
    records = [{c[0]: v for c, (v, _) in zip(columns, row)} for row in zip(*(values for _, _, values in columns))]
    with open(path, "wb") as out:
        fastavro.writer(out, {"type": "record", "name": "row", "namespace": "test", "fields": fields}, records, sync_marker=MARK, **options)


avro_types = [
    ("boolean", optional("boolean"), same(True, False, None)),
    ("int", optional("int"), ends(32, True)),
    ("long", optional("long"), ends(64, True)),
    ("float", "float", FLOATS),
    ("double", "double", DOUBLES),
    ("string", optional("string"), STRINGS),
    ("bytes", optional("bytes"), BYTES),
    ("enum", optional("enum", name="suit", symbols=["HEARTS", "CLUBS"]), same("CLUBS", "HEARTS", None)),
    ("decimal", optional("bytes", "decimal", precision=38, scale=10), decimals("-" + "9" * 28 + "." + "9" * 10, "1.0000000000")),
    ("money", optional("fixed", "decimal", name="money", size=5, precision=9, scale=2), decimals("-0.05", "9999999.90")),
    ("again", ["test.money", "null"], decimals("1.00", "2.50")),
    ("uuid", optional("string", "uuid"), same(ID, None, None)),
    ("date", optional("int", "date"), DATES),
    ("time_ms", optional("int", "time-millis"), TIME_MS),
    ("time_us", optional("long", "time-micros"), TIME_US),
    ("instant_ms", optional("long", "timestamp-millis"), INSTANT_MS),
    ("local_us", optional("long", "local-timestamp-micros"), LOCAL_US),
    ("local_ns", optional("long", "local-timestamp-nanos"), LOCAL_NS),
    ("unknown", optional("long", "furlongs"), same(1, 2, None)),
    ("union", ["long", "string", {"type": "array", "items": "long"}], same(1, "one", [1])),
    ("map", optional("map", values={"type": "array", "items": ["null", "int"]}), same({"a": [1, None], "b": []}, {}, None)),
    ("chain", optional("record", name="link", fields=[{"name": "next", "type": ["null", "link"]}]),
     same({"next": {"next": None}}, {"next": None}, None)),
]
expect("avrotypes", avro_types)
write_avro("avrotypes.avro", avro_types)

# Enough rows for several groups, pages, blocks and batches.
random.seed(1)
ROWS = range(700)
events = [
    ("id", pa.int64(), same(*(i * i * random.choice([1, -1, 1 << 40]) for i in ROWS))),
    ("n", pa.int32(), same(*(None if 100 < i < 400 else random.choice([7, 7, -(2**31), 2**31 - 1]) for i in ROWS))),
    ("x", pa.float64(), same(*(random.randrange(8) / 4 for _ in ROWS))),
    ("ok", pa.bool_(), same(*(random.choice([True, False, None]) for _ in ROWS))),
    ("s", pa.string(), same(*(random.choice([None, "", "a,b", "path/" + "x" * (i % 40)]) for i in ROWS))),
    ("l", pa.list_(pa.int32()), same(*([i % 3] * (600 if i == 5 else i % 3) for i in ROWS))),
]
expect("events", events)
plain = {"use_dictionary": False, "compression": "zstd"}
variants = {codec: {"compression": codec} for codec in ("none", "snappy", "gzip", "brotli", "lz4", "zstd")} | {
    "v2": {"data_page_version": "2.0", "compression": "zstd"},
    "plain": plain,
    "fallback": {"dictionary_pagesize_limit": 64, "compression": "zstd"},
    "delta": plain | {"column_encoding": {"id": "DELTA_BINARY_PACKED", "n": "DELTA_BINARY_PACKED", "s": "DELTA_BYTE_ARRAY", "ok": "RLE"}},
    "split": plain | {"column_encoding": {"id": "BYTE_STREAM_SPLIT", "x": "BYTE_STREAM_SPLIT", "s": "DELTA_LENGTH_BYTE_ARRAY"}},
}
for name, options in variants.items():
    pq.write_table(table(events), f"events-{name}.parquet", row_group_size=300, data_page_size=1000, write_batch_size=90,
                   write_page_checksum=True, write_statistics=False, store_schema=False, **options)

kinds = ["long", optional("int"), "double", optional("boolean"), optional("string"), {"type": "array", "items": "int"}]
for codec in ("null", "deflate", "snappy", "bzip2", "xz", "zstandard"):
    write_avro(f"events-{codec}.avro", [(name, kind, values) for (name, _, values), kind in zip(events, kinds)], codec=codec, sync_interval=4000)
