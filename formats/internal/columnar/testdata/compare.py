"""Compares what the readers made of some files with what pyarrow makes of them.

Standard input is a JSON list of {"path", "names", "rows"}; a value is its text in
base64, or null. Prints the first difference in each file, and fails if there is any.
"""
import base64
import datetime
import decimal
import json
import math
import struct
import sys
import uuid

import pyarrow as pa
import pyarrow.parquet as pq

DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
is_a = pa.types

# pyarrow overflows on this file. These microseconds are from the file's description
# in apache/parquet-testing.
SPARK = [1704141296123456, 1704070800000000, 253402225200000000, 1735599600000000, None, 9089380393200000000]


def read(path):
    if "int96_from_spark" in path:
        return pa.table({"a": pa.array(SPARK, pa.timestamp("us"))})
    if path.endswith(".parquet"):
        return pq.ParquetFile(path).read()
    return (pa.ipc.open_stream if path.endswith(".arrows") else pa.ipc.open_file)(path).read_all()


def date_text(days):
    eras, days = divmod(days, 146097)
    date = datetime.date(1970, 1, 1) + datetime.timedelta(days)
    year = date.year + 400 * eras
    return f"{'-' if year < 0 else ''}{abs(year):04}-{date.month:02}-{date.day:02}"


def clock_text(ticks, unit):
    seconds, nanos = divmod(ticks * 10 ** (9 - DIGITS[unit]), 10**9)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{nanos:09}"


def with_nanos(text):
    whole, _, fraction = text.partition(".")
    return f"{whole}.{fraction:0<9}"


def same_float(want, got, kind):
    got = float(got)
    if not is_a.is_float64(kind):
        got = struct.unpack("f", struct.pack("f", got))[0]
    return math.isnan(want) and math.isnan(got) or struct.pack("d", want) == struct.pack("d", got)


def same_text(want, got):
    """Compares a scalar that is neither null, nested nor binary with a text."""
    kind = want.type
    if is_a.is_boolean(kind):
        return got in (("1", "true", True) if want.as_py() else ("0", "false", False))
    if is_a.is_floating(kind):
        return same_float(want.cast(pa.float64()).as_py(), got, kind)
    if is_a.is_decimal(kind):
        return decimal.Decimal(got) == want.as_py() and len(got.partition(".")[2]) == max(kind.scale, 0)
    if is_a.is_date(kind):
        return got == date_text(want.value // (86400000 if is_a.is_date64(kind) else 1))
    if is_a.is_time(kind):
        return with_nanos(got) == clock_text(want.value, kind.unit)
    if is_a.is_timestamp(kind):
        days, ticks = divmod(want.value, 86400 * 10 ** DIGITS[kind.unit])
        return with_nanos(got) == date_text(days) + " " + clock_text(ticks, kind.unit)
    return got == str(want.value if is_a.is_duration(kind) else want.as_py())


def same(want, got, nested):
    """Compares a scalar with the bytes of a column's value, or with parsed JSON."""
    kind = want.type
    if not want.is_valid:
        return got is None
    if is_a.is_dictionary(kind) or is_a.is_run_end_encoded(kind) or is_a.is_union(kind) and nested:
        return same(want.value, got, nested)
    if got is None:
        return False
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name != "arrow.uuid":
            return same(want.value, got, nested)
        return uuid.UUID(got if nested else got.decode()).bytes == want.value.as_py()
    if not nested and (is_a.is_nested(kind) or is_a.is_interval(kind)):
        return same(want, json.loads(got, parse_int=str, parse_float=str, object_pairs_hook=tuple), True)
    if is_a.is_interval(kind):
        return [int(number) for _, number in got] == list(want.as_py())
    if is_a.is_map(kind):
        pairs = zip(want.values, got, strict=True)
        return isinstance(got, tuple) and all(same(w[0], k, True) and same(w[1], v, True) for w, (k, v) in pairs)
    if is_a.is_struct(kind):
        return [k for k, _ in got] == kind.names and all(same(want[i], v, True) for i, (_, v) in enumerate(got))
    if is_a.is_nested(kind):
        return isinstance(got, list) and all(same(w, g, True) for w, g in zip(want.values, got, strict=True))
    if "binary" in str(kind):
        return want.as_py() == (base64.b64decode(got) if nested else got)
    return same_text(want, got if nested else got.decode())


def difference(case):
    table, rows = read(case["path"]), case["rows"] or []
    if table.column_names != case["names"] or table.num_rows != len(rows):
        return f"{len(rows)} rows of {case['names']}, not {table.num_rows} of {table.column_names}"
    for position, column in enumerate(table.columns):
        for number, (want, row) in enumerate(zip(column, rows), 1):
            got = row[position] and base64.b64decode(row[position])
            if not same(want, b"" if got == "" else got, False):
                return f"row {number}, column {case['names'][position]} ({column.type}): {got!r}, not {want!r}"
    return None


def wrong_statistics(case):
    """Other tools skip row groups by their statistics, so ours must bound the values."""
    file = case["path"].endswith(".parquet") and pq.ParquetFile(case["path"])
    if not file or file.metadata.created_by != "pbxtload":
        return None
    for position, column in enumerate(file.read_row_group(0).columns):
        statistics = file.metadata.row_group(0).column(position).statistics
        if statistics is None or not statistics.has_min_max:
            continue
        if is_a.is_temporal(column.type):
            least, greatest, values = statistics.min_raw, statistics.max_raw, [v.value for v in column if v.is_valid]
        else:
            storage = column.cast(getattr(column.type, "storage_type", column.type))
            least, greatest, values = statistics.min, statistics.max, storage.drop_null().to_pylist()
        if isinstance(least, bytes):
            values = [v.encode() if isinstance(v, str) else v for v in values]
        if statistics.null_count != column.null_count or not all(least <= v <= greatest for v in values if v == v):
            return f"column {position} ({column.type}): {statistics}"
    return None


failed = False
for case in json.load(sys.stdin):
    if found := difference(case) or wrong_statistics(case):
        print(case["path"], found)
        failed = True
sys.exit(failed)
