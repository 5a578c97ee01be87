package rows

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"mrfs/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.RunSeeded(m) }

func FuzzString(f *testing.F) {
	for _, seed := range []string{"", "plain and longer than eight", "12345678\"", "1234567,\\\t\r\n\x00\x1f\x7f", "é😀", "12345678\xff", `\N`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var back string
		shown, err := JSON.String(nil, []byte(text))
		if (err == nil) != utf8.ValidString(text) || err == nil && (json.Unmarshal(shown, &back) != nil || back != text) {
			t.Errorf("JSON: %q, %v", shown, err)
		}
		shown, _ = TSV.String(nil, []byte(text))
		if string(UnescapeTSV(nil, shown)) != text || strings.ContainsAny(string(shown), "\t\r\n") || string(shown) == TSV.Null() {
			t.Errorf("TSV: %q", shown)
		}
		shown, _ = CSV.String(nil, []byte(text))
		row, err := csv.NewReader(strings.NewReader(string(shown))).Read()
		if err != nil || len(row) != 1 || row[0] != strings.ReplaceAll(text, "\r\n", "\n") {
			t.Errorf("CSV: %q, %v", shown, err)
		}
	})
}

func TestTimestampsAreThoseOfPackageTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		micros := rapid.Int64().Draw(t, "micros")
		seconds, nanos := Seconds(micros, time.Microsecond)
		got := CSV.Timestamp(nil, seconds, nanos, true)
		back, err := ScanTimestamp(got, &Type{Unit: time.Microsecond, Instant: true})
		if want := time.UnixMicro(micros).UTC().Format(time.RFC3339Nano); string(got) != want || back != micros || err != nil {
			t.Fatalf("got %s, and back %d, %v; want %s", got, back, err, want)
		}
	})
}

func TestDecimalsAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stored, scale := rapid.SliceOfN(rapid.Byte(), 1, 20).Draw(t, "stored"), rapid.IntRange(0, 50).Draw(t, "scale")
		unscaled := new(big.Int).SetBytes(stored)
		if stored[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
		}
		want := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
		got, _ := BigDecimal([]byte("x"), stored, scale)
		back := make([]byte, len(stored))
		if err := ScanDecimal(back, got[1:], &Type{Precision: 60, Scale: scale}); string(got) != "x"+want || string(back) != string(stored) || err != nil {
			t.Fatalf("got %s, and back %x, %v; want %s", got, back, err, want)
		}
	})
}

func TestIntegersAreThoseOfStrconv(t *testing.T) {
	values := []int64{math.MinInt64, math.MaxInt64}
	for v := int64(1); v < 1e18; v *= 10 {
		values = append(values, v-1, v, v+1, -v, 7*v+v/3)
	}
	for _, v := range values {
		if got := Int([]byte("x"), v); string(got) != "x"+strconv.FormatInt(v, 10) {
			t.Errorf("%d shows as %s", v, got)
		}
	}
}

func TestFloatsAreShortestAndReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		short := float64(rapid.Int64Range(-1e16, 1e16).Draw(t, "digits")) / math.Pow10(rapid.IntRange(0, 8).Draw(t, "scale"))
		for _, v := range []float64{short, math.Nextafter(short, 0), rapid.Float64().Draw(t, "any")} {
			for size, v := range map[int]float64{8: v, 4: float64(float32(v))} {
				got := CSV.Float(nil, v, 8*size)
				n, _ := scanNumber(nil, got)
				back, err := ScanFloat(got, size)
				if math.Float64bits(back) != math.Float64bits(v) || err != nil || !math.IsInf(v, 0) && !n.equals(v, -1, 8*size) {
					t.Fatalf("%v in %d bytes shows as %s, and reads as %v, %v", v, size, got, back, err)
				}
			}
		}
	})
}

func TestEveryHalfFloatReadsBack(t *testing.T) {
	for bits := range 1 << 16 {
		if v := Float16(uint16(bits)); !math.IsNaN(v) && Float16Bits(v) != uint16(bits) {
			t.Fatalf("%#x is %v, which is %#x", bits, v, Float16Bits(v))
		}
	}
}

func TestSchemaErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "has no name",
		"id":                                 `"id" has no type`,
		"id:integer":                         `unknown type "integer"; use one of boolean, int, long`,
		"a:int,a:int":                        "named twice",
		"a:decimal":                          "as in decimal(9,2)",
		"a:decimal(2,3)":                     "scale must be from 0 to 2",
		"a:timestamp(s)":                     "use ms, us or ns",
		"a:list<int":                         `">" is missing at the end`,
		"a:int>":                             `"," is missing before ">"`,
		"a:struct<b:union>":                  "no type for a union",
		"a:" + strings.Repeat("list<", 1000): "nest more than",
	} {
		if _, err := ParseSchema(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v; want %q", text, err, want)
		}
	}
}

func FuzzParseSchema(f *testing.F) {
	f.Add(`id:long, unit price : DECIMAL(9, 2),"a,b":map<string,struct<at:timestamp(ns),"":fixed(3)>>`)
	f.Fuzz(func(t *testing.T, text string) {
		columns, err := ParseSchema(text)
		if err != nil {
			return
		}
		again, err := ParseSchema(SchemaString(columns))
		if err != nil || SchemaString(again) != SchemaString(columns) {
			t.Errorf("%q is spelled %q: %v", text, SchemaString(columns), err)
		}
	})
}

func TestDirectoriesAreColumns(t *testing.T) {
	v := View{
		Columns: []string{"year", "id", "a b", "odd", "none", "f"},
		Path:    "s3://b/year=1/id=9/a%20b=x%3Dy/year=2/odd=100%/none=" + hiveNull + "/f=1.parquet",
	}
	l, err := v.Layout([]Field{{Name: "other"}, {Name: "id"}})
	if err != nil || len(l.Cells) != 1 || l.Cells[0] != (Cell{`{"year":"2","id":`, 1}) || l.End != `,"a b":"x=y","odd":"100%","none":null,"f":null}` {
		t.Errorf("got %+v, %v", l, err)
	}
}
