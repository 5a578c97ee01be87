package warning

import "testing"

func TestOneWarningForEachAdvice(t *testing.T) {
	var said Set
	for _, c := range []struct {
		message string
		first   bool
	}{
		{At("a.csv", "offset 3", "a stray quote", "set --quote"), true},
		{At("b; c.csv", "decoded offset 90", "another; worse", "set --quote"), false},
		{At("a.csv", "offset 3", "a stray quote", "set --escape"), true},
		{"a.csv is empty; set --quote", true},
		{"b.csv is empty; set --quote", true},
		{"b.csv is empty; set --quote", false},
	} {
		if got := said.Add(c.message); got != c.first {
			t.Errorf("Add(%q) = %t", c.message, got)
		}
	}
}
