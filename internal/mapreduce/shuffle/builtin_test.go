package shuffle

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestBuiltins(t *testing.T) {
	for _, c := range []struct {
		Options
		in, want string
	}{
		{Options{Reduce: Count}, "b\na\tx\n\nb\ty\nb", "\t1\na\t1\nb\t3\n"},
		{Options{Reduce: Count, NUL: true}, "a\nb\x00a\nb", "a\nb\t2\x00"},
		{Options{Reduce: Count, KeyFields: 2}, "a\tx\t1\na\ty\na\tx\t2\na\n", "a\t1\na\tx\t2\na\ty\t1\n"},
		{Options{Reduce: Count, Sort: "1nr,2"}, "1\n10\n01\n9\n1\n", "10\t1\n9\t1\n01\t1\n1\t2\n"},
		{Options{Reduce: Sum}, "a\t9223372036854775807\na\t9223372036854775807\na\t2\tignored\n", "a\t18446744073709551616\n"},
		{Options{Reduce: Sum}, "a\t0.1\na\t0.2\nb\t1.50\nb\t-1.5\nc\t-.001\nd\t 1e+06\r\nd\t+5.\nd\t25E-2\n", "a\t0.3\nb\t0\nc\t-0.001\nd\t1000005.25\n"},
		{Options{Reduce: Sum, Sort: "1r"}, "a\t1\nb\t2\na\t1\n", "b\t2\na\t2\n"},
		{Options{Reduce: Min}, "a\t007\na\t7.0\na\t10\nb\t-0\n", "a\t7\nb\t0\n"},
		{Options{Reduce: Max, KeyFields: 2}, "a\tb\t9007199254740993\na\tb\t9007199254740992\n", "a\tb\t9007199254740993\n"},
	} {
		if got := shuffle(t, c.Options, c.in)[0]; got != c.want {
			t.Errorf("%s of %q = %q, want %q", c.Reduce, c.in, got, c.want)
		}
	}
}

func TestBuiltinsRefuseWhatIsNoNumber(t *testing.T) {
	for _, value := range []string{"", "x", ".", "-", "1,5", "1 2", "1e", "1e9999", "0x10", "NaN", "inf", "--1", "1_0"} {
		_, err := tryShuffle(t, Options{Reduce: Sum}, nil, "k\t1\nk\t"+value+"\n")
		if want := fmt.Sprintf(`:sum: the value %q of key "k" is not a number`, value); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := tryShuffle(t, Options{Reduce: Max}, nil, "k 1\n"); err == nil || !strings.Contains(err.Error(), `"k 1" has no field after its key`) {
		t.Errorf("a record without a value: %v", err)
	}
}

func TestBuiltinsAreExactHoweverTheInputIsCut(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	digits := func(most int) string {
		return fmt.Sprintf("%019d%019d", r.Int64(), r.Int64())[37-r.IntN(most):]
	}
	var lines []string
	values := make([][]*big.Rat, 1000)
	for i := range 8_000 {
		key := i % len(values)
		most := []int{3, 18, 19, 30}[key%4]
		text := []string{"", "-"}[r.IntN(2)] + digits(most)
		if key%3 == 0 {
			text += "." + digits(most)
		}
		v, _ := new(big.Rat).SetString(text)
		for range 1 + r.IntN(2)*r.IntN(4) {
			lines, values[key] = append(lines, fmt.Sprintf("%04d\t%s\n", key, text)), append(values[key], v)
		}
	}
	for reduce, model := range map[string]func([]*big.Rat) *big.Rat{
		Count: func(v []*big.Rat) *big.Rat { return big.NewRat(int64(len(v)), 1) },
		Min:   func(v []*big.Rat) *big.Rat { return slices.MinFunc(v, (*big.Rat).Cmp) },
		Max:   func(v []*big.Rat) *big.Rat { return slices.MaxFunc(v, (*big.Rat).Cmp) },
		Sum: func(v []*big.Rat) *big.Rat {
			sum := new(big.Rat)
			for _, x := range v {
				sum.Add(sum, x)
			}
			return sum
		},
	} {
		var want strings.Builder
		for key, v := range values {
			fmt.Fprintf(&want, "%04d\t%s\n", key, strings.TrimSuffix(strings.TrimRight(model(v).FloatString(40), "0"), "."))
		}
		for size, memory := range map[int]int64{len(lines): 0, len(lines) / 2: 1, 100: 1} {
			var inputs []string
			for chunk := range slices.Chunk(lines, size) {
				inputs = append(inputs, strings.Join(chunk, ""))
			}
			if shuffle(t, Options{Reduce: reduce, Memory: memory}, inputs...)[0] != want.String() {
				t.Errorf("%s is wrong with %d lines a mapper", reduce, size)
			}
		}
	}
}
