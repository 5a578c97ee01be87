package shell

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

func TestPlainWordsAreThoseThatBashFinds(t *testing.T) {
	bits := []string{"a", " ", " ", "'b c'", `"d e"`, `''`, `""`, `'$x'`, `"$x"`, `\`, "*", "~", "{a,b}", "#", "=", "!", "\t", "\r", `"\n"`, `$'\n'`, "é", "%", "\n"}
	random := rand.New(rand.NewPCG(1, 2))
	var script, want strings.Builder
	for range 3000 {
		source := "show "
		for range random.IntN(6) {
			source += bits[random.IntN(len(bits))]
		}
		if words := plainWords(source); words != nil {
			script.WriteString(source + "\n")
			want.WriteString(strings.Join(words[1:], "|") + "\n")
		}
	}
	bash := exec.Command("bash")
	bash.Stdin = strings.NewReader(`show() { local IFS='|'; printf '%s\n' "$*"; }` + "\n" + script.String())
	got, err := bash.Output()
	if err != nil || string(got) != want.String() || want.Len() < 1000 {
		t.Errorf("bash ended with %v, and found\n%q\nnot\n%q", err, got, want.String())
	}
}

func TestOnlyAProgramWithArgumentsGoesWithoutBash(t *testing.T) {
	for script, plain := range map[string]bool{
		"wc -l": true, "./mapper 'a b'": true, "echo a": false, "A=1 wc": false, "wc | cat": false, "wc > f": false, "wc &": false, "! wc": false, "absent-program": false,
	} {
		if got := (Command{Script: script, Env: []string{"PATH=/bin"}}); got.plainCommand() != nil {
			t.Errorf("%s goes without bash under another PATH", script)
		}
		t.Setenv("PATH", "/usr/bin:/bin")
		c := Command{Script: script, Env: []string{"PATH=/usr/bin:/bin"}}
		if (c.plainCommand() != nil) != plain {
			t.Errorf("%s: plain is not %t", script, plain)
		}
		c.Env = append(c.Env, "BASH_FUNC_wc%%=() { :; }")
		if c.plainCommand() != nil {
			t.Errorf("%s ignores an exported function", script)
		}
	}
}
