package shuffle

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestTotalOrderEqualsOneReducer(t *testing.T) {
	for i, o := range []Options{
		{Reducers: 4},
		{Reducers: 300, Sort: "2nr"},
		{Reducers: 5, Sort: "1,2n"},
		{Reducers: 3, KeyFields: 2, Sort: "2gr,3"},
		{Reducers: 3, KeyBy: "2", Sort: "2r,1"},
		{Reducers: 4, Reduce: Count},
		{Reducers: 4, Reduce: Count, Sort: "1nr", NUL: true},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			r, end := rand.New(rand.NewPCG(2, uint64(i))), "\n"
			if o.NUL {
				end = "\x00"
			}
			inputs := []string{"", strings.Repeat("long", 70_000) + end}
			for _, n := range []int{1, 6_000, 30, 9_000} {
				inputs = append(inputs, strings.Join(randomLines(r, n, end), ""))
			}
			one := o
			one.Reducers = 1
			o.TotalOrder, o.Memory = true, 1
			parts := shuffle(t, o, inputs...)
			if strings.Join(parts, "") != shuffle(t, one, inputs...)[0] {
				t.Error("the parts, joined, differ from one reducer's result")
			}
			if parts[1] == "" {
				t.Error("the second part is empty")
			}
		})
	}
}

func TestTotalOrderIsEvenAndDividesNoKey(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for name, c := range map[string]struct {
		lines, mappers int
		key            func(i int) int
		uneven         int // parts that a heavy key excuses
	}{
		"few lines":     {400, 3, func(int) int { return r.IntN(1e6) }, 0},
		"tiny mappers":  {2_000, 200, func(int) int { return r.IntN(1e6) }, 0},
		"sorted input":  {40_000, 2, func(i int) int { return i }, 0},
		"crowded keys":  {40_000, 5, func(int) int { return int(r.ExpFloat64() * 300) }, 0},
		"one heavy key": {40_000, 5, func(i int) int { return i % 2 * r.IntN(1e6) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			inputs := make([]strings.Builder, c.mappers)
			for i := range c.lines {
				fmt.Fprintf(&inputs[i*c.mappers/c.lines], "%07d\t%05d\n", c.key(i), i)
			}
			var texts []string
			for i := range inputs {
				texts = append(texts, inputs[i].String())
			}
			parts := shuffle(t, Options{Reducers: 8, TotalOrder: true, Sort: "1n,2nr", Memory: 1}, texts...)
			var sizes []int
			for i, part := range parts {
				if sizes = append(sizes, len(part)); i > 0 && len(part) > 0 && strings.Contains(parts[i-1], part[:8]) {
					t.Errorf("the key %q is in two parts", part[:8])
				}
			}
			even := slices.Sorted(slices.Values(sizes))[:len(sizes)-c.uneven]
			if 4*slices.Max(even) > 5*slices.Min(even) {
				t.Errorf("the parts have %v bytes", sizes)
			}
		})
	}
}
