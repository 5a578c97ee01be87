package shuffle

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"mrfs/internal/format/dialect"
)

func TestShuffleOfRows(t *testing.T) {
	flights := []string{
		"to,\"by\",km\r\nOslo,\"a\",5\r\n\r\n\"Rome,\nItaly\",b,1e1\r\nto,by,\r\n",
		"",
		"to,by,km\n",
		"to,by,km\nOslo,a,0.5\nBonn,b, 7",
	}
	csv := dialect.Rules{Input: dialect.CSV, Width: 2}
	for _, c := range []struct {
		Options
		inputs []string
		want   string
	}{
		{Options{Table: true, KeyBy: "by"}, flights, "to,\"by\",km\nOslo,\"a\",5\nOslo,a,0.5\n\"Rome,\nItaly\",b,1e1\nBonn,b, 7\nto,by,\n"},
		{Options{Table: true, Sort: "km:gr"}, flights, "to,\"by\",km\n\"Rome,\nItaly\",b,1e1\nBonn,b, 7\nOslo,\"a\",5\nOslo,a,0.5\nto,by,\n"},
		{Options{Table: true, KeyBy: "by", Sort: "km:g", Reduce: "cat"}, flights, "to,\"by\",km\nOslo,a,0.5\nOslo,\"a\",5\nBonn,b, 7\n\"Rome,\nItaly\",b,1e1\nto,by,\n"},
		{Options{Table: true, KeyBy: "BY", Reduce: ":sum km"}, flights, "by,sum\na,5.5\nb,17\nby,\n"},
		{Options{Table: true, KeyBy: "by", Sort: "by:r", Reduce: ":min 3"}, flights, "by,min\nby,\nb,7\na,0.5\n"},
		{Options{Table: true, KeyBy: "2,to", Reduce: Count}, flights, "by,to,count\na,Oslo,2\nb,Bonn,1\nb,\"Rome,\nItaly\",1\nby,to,1\n"},
		{Options{Table: true, Reduce: Max}, []string{"k;v\na;1\na;\na;3\n"}, "k;max\na;3\n"},
		{Options{Table: true, Reduce: Count}, []string{"name\nDoe, J\n\n\"Doe, J\"\n"}, "name,count\n,1\n\"Doe, J\",2\n"},
		{Options{Table: true, Reduce: Count}, []string{"k,v\n"}, "k,count\n"},
		{Options{Table: true, Reduce: Count}, []string{""}, ""},
		{Options{KeyBy: "2"}, []string{"\"x\tb\r\ny\ta\nz\n"}, "z\ny\ta\n\"x\tb\r\n"},
		{Options{Reduce: ":sum 3"}, []string{"a\tx\t1\na\ty\t\na\tz\t2\n"}, "a\t3\n"},
		{Options{KeyBy: "2", Reduce: Count, Rows: csv}, []string{"\"1\n2\",x\n3,\"x\"\n"}, "x\t2\n"},
	} {
		if got, err := tryShuffle(t, c.Options, nil, c.inputs...); err != nil || got[0] != c.want {
			t.Errorf("%+v: got %q, %v; want %q", c.Options, got, err, c.want)
		}
	}
}

func TestRowsThatCannotBeShuffled(t *testing.T) {
	for _, c := range []struct {
		Options
		inputs []string
		want   string
	}{
		{Options{Table: true}, []string{"a,b\n", "b,a\n"}, `mapper 0 has "a,b", and mapper 1 has "b,a"`},
		{Options{Table: true, KeyBy: "c"}, []string{"a,b\n"}, `key-by: no column "c" in the header "a,b"`},
		{Options{Table: true, KeyBy: "b"}, []string{"a,b\n1\n"}, "record 2: no column 2"},
		{Options{Table: true, Reduce: ":sum b"}, []string{"a,b\nx,NA\n"}, `the value "NA" of key "x" is not a number`},
		{Options{Table: true, Reduce: ":sum b", Sort: "sum:nr"}, []string{"a,b\n"}, "to order the results"},
		{Options{Table: true, KeyBy: "a", Reduce: Sum}, []string{"a,b,c\n"}, "needs a column"},
		{Options{KeyBy: "city"}, []string{""}, "a name needs --table"},
		{Options{KeyBy: "1", Sort: "2n", TotalOrder: true}, []string{""}, "would divide keys"},
	} {
		if _, err := tryShuffle(t, c.Options, nil, c.inputs...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.Options, err, c.want)
		}
	}
}

func TestEachCombinerReadsAndWritesAHeader(t *testing.T) {
	rename := func(in io.Reader, out io.Writer) error {
		text, err := io.ReadAll(in)
		rows, found := strings.CutPrefix(string(text), "k,v\n")
		if !found {
			t.Errorf("the combiner read %.20q", text)
		}
		_, _ = io.WriteString(out, "k,total\n"+rows)
		return err
	}
	many := "k,v\n" + strings.Repeat("a,1\nb,2\na,3\nb,4\n", 10_000)
	got, err := tryShuffle(t, Options{Table: true, Reduce: ":sum total", Reducers: 3, TotalOrder: true, Memory: 1}, rename, "k,v\n", many)
	if want := []string{"k,sum\na,40000\n", "k,sum\nb,60000\n", "k,sum\n"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

// Only some of these keys find room for a tally.
func TestBuiltinsOnManyKeys(t *testing.T) {
	const keys = 5000
	var rows, sums, counts strings.Builder
	for i := range 3 * keys {
		fmt.Fprintf(&rows, "%04d,%d.5\n", i*7%keys, i*7%keys)
	}
	for key := range keys {
		fmt.Fprintf(&sums, "%04d,%d.5\n", key, 3*key+1)
		fmt.Fprintf(&counts, "%04d,3\n", key)
	}
	for reducer, want := range map[string]string{Sum: "k,sum\n" + sums.String(), Count: "k,count\n" + counts.String()} {
		if shuffle(t, Options{Table: true, Reduce: reducer, Memory: 1}, "k,v\n"+rows.String())[0] != want {
			t.Errorf("%s is wrong", reducer)
		}
	}
}
