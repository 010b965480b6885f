package convert

import (
	"slices"
	"testing"

	"github.com/pbxtload/pbxtload/internal/ddl"
	"github.com/pbxtload/pbxtload/internal/value"
	"github.com/pbxtload/pbxtload/schema"
)

const testCollation = "utf8mb4_0900_ai_ci"

func tableOf(t *testing.T, sql string) *schema.Table {
	t.Helper()
	columnType, err := ddl.ParseType(sql, testCollation)
	if err != nil {
		t.Fatal(err)
	}
	return &schema.Table{Columns: []schema.Column{{Name: "c", Type: columnType}}}
}

func TestValuesArriveUnchangedOrNotAtAll(t *testing.T) {
	const refused = "refused"
	for _, c := range []struct{ from, to, text, want string }{
		{"bigint", "tinyint", "-128", "-128"},
		{"bigint", "tinyint", "128", refused},
		{"bigint", "bigint unsigned", "-1", refused},
		{"bigint unsigned", "bigint", "9223372036854775807", "9223372036854775807"},
		{"bigint unsigned", "bigint", "18446744073709551615", refused},
		{"bigint unsigned", "bit(64)", "18446744073709551615", "\xff\xff\xff\xff\xff\xff\xff\xff"},
		{"int", "bit(8)", "1", "\x01"},
		{"int", "bit(1)", "2", refused},
		{"int", "decimal(5,2)", "999", "999.00"},
		{"int", "varchar(3)", "1000", refused},
		{"decimal(18,2)", "decimal(4,2)", "-99.99", "-99.99"},
		{"decimal(18,2)", "decimal(4,2)", "100.00", refused},
		{"decimal(18,2)", "decimal(4,2) unsigned", "-0.01", refused},
		{"decimal(30,3)", "decimal(4,2)", "1.250", "1.25"},
		{"decimal(9,3)", "decimal(4,2)", "1.251", refused},
		{"double", "int", "2.5", refused},
		{"datetime(6)", "datetime", "2024-02-29 01:02:03", "2024-02-29 01:02:03"},
		{"datetime(6)", "datetime", "2024-02-29 01:02:03.5", refused},
		{"longtext", "varchar(2)", "日本", "日本"},
		{"longtext", "varchar(2)", "abc", refused},
		{"longtext", "varchar(9) character set latin1", "日本", refused},
		{"longtext", "enum('a','b')", "b", "b"},
		{"longblob", "text", "\xff", refused},
		{"longblob", "varbinary(1)", "ab", refused},
	} {
		from, to := tableOf(t, c.from), tableOf(t, c.to)
		rows := schema.NewBatch(from.Types())
		parser, err := value.NewParser(&from.Columns[0].Type, value.Rules{})
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			rows.Columns[0].AppendNull()
			if problem := parser.Text(&rows.Columns[0], []byte(c.text)); problem != nil {
				t.Fatal(problem)
			}
		}
		plan, err := NewPlan(from, to)
		if err != nil {
			t.Fatal(err)
		}
		converter, err := plan.NewConverter()
		if err != nil {
			t.Fatal(err)
		}
		result, faults := converter.Convert(rows, nil)
		got := string(to.Columns[0].Type.AppendExact(nil, &result.Columns[0], 3))
		if len(faults) == 2 && faults[0].Row == 1 && faults[1].Row == 3 {
			got = refused
		}
		if got != c.want || result.Len() != 4 || !result.Columns[0].IsNull(2) {
			t.Errorf("%q from %s to %s: got %q with faults %v, want %q", c.text, c.from, c.to, got, faults, c.want)
		}
	}
}

func TestWiden(t *testing.T) {
	for _, c := range [][3]string{
		{"int", "bigint", "bigint"},
		{"int unsigned", "tinyint", "bigint"},
		{"bigint unsigned", "int", "decimal(20,0)"},
		{"int", "decimal(5,3)", "decimal(13,3)"},
		{"decimal(65,0)", "decimal(5,3)", "longtext"},
		{"int", "float", "double"},
		{"bigint", "double", "longtext"},
		{"date", "datetime(3)", "datetime(3)"},
		{"date", "int", "longtext"},
		{"date", "varchar(20)", "varchar(255)"},
		{"text", "blob", "longblob"},
	} {
		a, b := tableOf(t, c[0]).Columns[0].Type, tableOf(t, c[1]).Columns[0].Type
		for _, got := range []schema.Type{Widen(a, b, testCollation), Widen(b, a, testCollation)} {
			if got.String() != c[2] {
				t.Errorf("%s and %s: got %s, want %s", c[0], c[1], got.String(), c[2])
			}
		}
	}
}

func TestMatchPrefersTheCloserName(t *testing.T) {
	named := func(names ...string) *schema.Table {
		table := &schema.Table{}
		for _, name := range names {
			table.Columns = append(table.Columns, schema.Column{Name: name})
		}
		return table
	}
	got := Match(named("a b", "ab", "Order ID", "%", "new"), named("order_id", "AB", "a_b", "#"))
	if want := []int{2, 1, 0, -1, -1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
