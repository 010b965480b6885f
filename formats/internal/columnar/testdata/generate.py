"""Writes one seeded table to the folder in argv[1], in many ways that pyarrow offers."""
import decimal
import random
import sys
import uuid

import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 150
decimal.getcontext().prec = 100
rng = random.Random(7)


def maybe(make):
    return None if rng.random() < 0.2 else make()


def column(kind, make):
    return pa.array([maybe(make) for _ in range(ROWS)], kind)


def integer(bits, signed=True):
    low = -(1 << bits - 1) if signed else 0
    high = low + (1 << bits) - 1
    return lambda: rng.choice([low, high, rng.randint(low, high), rng.randrange(9)])


def number(precision, scale):
    return lambda: decimal.Decimal(rng.choice([-1, 1]) * rng.randrange(10 ** rng.randint(1, precision))).scaleb(-scale)


def real():
    return rng.choice([0.0, -0.0, float("nan"), float("inf"), -float("inf"), 3e-6, rng.uniform(-999, 999), rng.random()])


def text():
    return rng.choice(["", "null", "prefix " * 9]) + "".join(rng.choices('ab"\\\n\x01é日😀', k=rng.randrange(4)))


def some(make):
    return lambda: [maybe(make) for _ in range(rng.choice([0, 1, 2, 9]))]


flat = {f"int{n}": column(f"int{n}", integer(n)) for n in (8, 16, 32, 64)}
flat |= {f"uint{n}": column(f"uint{n}", integer(n, False)) for n in (8, 16, 32, 64)}
flat |= {f"decimal{p}": column(pa.decimal128(p, s), number(p, s)) for p, s in ((4, 4), (18, 2), (19, 0), (38, 37))}
flat |= {f"decimal{p}": column(pa.decimal256(p, s), number(p, s)) for p, s in ((50, 9), (76, 40))}
flat |= {f"stamp_{u}": column(pa.timestamp(u, "UTC"), integer(64)) for u in ("ms", "us", "ns")}
flat |= {
    "bool": column(pa.bool_(), lambda: rng.random() < 0.5),
    "half": column(pa.float32(), real).cast(pa.float16()),
    "float": column(pa.float32(), real),
    "double": column(pa.float64(), real),
    "date": column(pa.date32(), integer(32)),
    "seconds": column(pa.timestamp("s"), integer(33)),
    "time_ms": column(pa.time32("ms"), lambda: rng.randrange(86400 * 10**3)),
    "time_ns": column(pa.time64("ns"), lambda: rng.randrange(86400 * 10**9)),
    "duration": column(pa.duration("us"), integer(40)),
    "text": column(pa.string(), text),
    "large": column(pa.large_string(), text),
    "category": column(pa.string(), text).dictionary_encode(),
    "binary": column(pa.binary(), lambda: rng.randbytes(rng.randrange(40))),
    "fixed": column(pa.binary(3), lambda: rng.randbytes(3)),
    "uuid": column(pa.uuid(), lambda: uuid.UUID(int=rng.getrandbits(128)).bytes),
    "nothing": pa.nulls(ROWS),
}
member = pa.struct({"at": pa.timestamp("us"), "price": pa.decimal128(30, 2), 'a"b': pa.list_(pa.binary()), "ok": pa.bool_()})
nested = {
    "lists": column(pa.list_(pa.list_(pa.float64())), some(some(real))),
    "members": column(
        pa.list_(member),
        some(lambda: (maybe(integer(56)), maybe(number(30, 2)), maybe(some(lambda: rng.randbytes(4))), maybe(lambda: True))),
    ),
    "map": column(pa.map_(pa.int32(), pa.list_(pa.string())), lambda: [(k, maybe(some(text))) for k in range(rng.randrange(3))]),
}
table = pa.table(flat | nested)


def encoded(encoding, *names):
    return {"use_dictionary": False, "column_encoding": dict.fromkeys(names, encoding)}


small_pages = {"data_page_size": 1, "write_batch_size": 7, "write_page_checksum": True}
variants = {
    "default": {},
    "brotli_v2": {"compression": "brotli", "data_page_version": "2.0", "row_group_size": 40},
    "gzip_plain": {"compression": "gzip", "use_dictionary": False, "store_decimal_as_integer": True, **small_pages},
    "lz4_fallback": {"compression": "lz4", "dictionary_pagesize_limit": 60, **small_pages},
    "zstd_deltas": {"compression": "zstd", **encoded("DELTA_BINARY_PACKED", "int8", "int32", "uint32", "int64", "uint64", "date")},
    "prefixes": {"data_page_version": "2.0", **encoded("DELTA_BYTE_ARRAY", "text", "fixed", "binary", "decimal38")},
    "lengths": {"use_compliant_nested_type": False, **encoded("DELTA_LENGTH_BYTE_ARRAY", "text", "binary")},
    "streams": {"compression": "none", **encoded("BYTE_STREAM_SPLIT", "half", "float", "double", "int32", "int64", "fixed")},
}
for name, options in variants.items():
    pq.write_table(table, f"{sys.argv[1]}/{name}.parquet", **options)
pq.write_table(table.select(["seconds", "stamp_ns"]), f"{sys.argv[1]}/int96.parquet", use_deprecated_int96_timestamps=True)
pq.write_table(table.slice(0, 0), f"{sys.argv[1]}/empty.parquet")

only_in_arrow = {
    "view": column(pa.string_view(), text),
    "date64": column(pa.date64(), lambda: rng.randint(-99999, 99999) * 86400000),
    "hundreds": column(pa.decimal128(5, -2), number(5, -2)),
    "runs": pa.RunEndEncodedArray.from_arrays([9, 10, ROWS], ["a", None, "c"]),
    "pairs": column(pa.list_(pa.int8(), 2), lambda: [1, maybe(integer(8))]),
    "list_view": column(pa.list_view(pa.string()), some(text)),
    "interval": column(pa.month_day_nano_interval(), lambda: (1, -2, rng.randrange(10**12))),
    "union": pa.UnionArray.from_sparse(pa.array([i % 2 for i in range(ROWS)], "int8"), [flat["int8"], flat["text"]]),
}
table = pa.table(flat | nested | only_in_arrow)
for name, new, compression, rows in (("lz4.arrow", pa.ipc.new_file, "lz4", 40), ("zstd.arrows", pa.ipc.new_stream, "zstd", ROWS)):
    with new(f"{sys.argv[1]}/{name}", table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table, max_chunksize=rows)

words = pa.schema({"word": pa.dictionary(pa.int8(), pa.string())})
options = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True, use_legacy_format=True)
with pa.ipc.new_stream(f"{sys.argv[1]}/dictionaries.arrows", words, options=options) as writer:
    for labels in (["a"], ["a", "b"], ["c", None]):
        writer.write_batch(pa.record_batch([pa.DictionaryArray.from_arrays(pa.array([len(labels) - 1, 0], "int8"), labels)], words))
