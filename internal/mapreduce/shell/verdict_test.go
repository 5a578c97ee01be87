package shell

import (
	"bytes"
	"fmt"
	"testing"

	"mrfs/internal/testing/testenv"
)

// A verdict is how a script must end, given the lines a and b.
type verdict struct {
	script, stdout  string
	status          int
	warns, bashOnly bool
}

// anything is the stdout of a script that is stopped at no certain point.
const anything = "?"

func checkVerdicts(t *testing.T, verdicts []verdict) {
	testenv.NeedTools(t, "bash", "dash")
	for _, c := range verdicts {
		for _, shell := range []string{"bash", "dash"} {
			if c.bashOnly && shell != "bash" {
				continue
			}
			var stdout, stderr bytes.Buffer
			warning := ""
			err := Command{
				Script: c.script, Feed: text("a\nb\n"), Stdout: &stdout, Stderr: &stderr, Warn: func(message string) { warning = message },
			}.run(t.Context(), shell, shell == "bash")
			if c.warns != (warning != "") {
				t.Errorf("%s: %q gave the warning %q", shell, c.script, warning)
			}
			status := 0
			if err != nil {
				if _, scanErr := fmt.Sscanf(err.Error(), "exit status %d", &status); scanErr != nil {
					t.Errorf("%s: %q: %v", shell, c.script, err)
				}
			}
			if status != c.status || stdout.String() != c.stdout && c.stdout != anything {
				t.Errorf("%s: %q gave status %d and %q, want %d and %q; stderr: %s", shell, c.script, status, &stdout, c.status, c.stdout, &stderr)
			}
		}
	}
}

func TestPipelines(t *testing.T) {
	checkVerdicts(t, []verdict{
		{script: "cat", stdout: "a\nb\n"},
		{script: ""},
		{script: "exit 3", status: 3},
		{script: "false | cat", status: 1},
		{script: "cat | (exit 4) | cat", status: 4},
		{script: "cat | false", status: 1},
		{script: "{ false | cat; } | cat", status: 1},
		{script: "x=$(false | cat) && echo no", status: 1},
		{script: "x=`false | cat` && echo no", status: 1},
		{script: "if true; then for i in 1; do false | cat; done; fi", status: 1},
		{script: "false | cat || echo caught", stdout: "caught\n"},
		{script: "false; echo goes on", stdout: "goes on\n", warns: true},
		{script: "yes | head -1", stdout: "y\n"},
		{script: "while :; do echo y; done | head -1", stdout: "y\n"},
		{script: "{ yes | cat; } | head -1", stdout: "y\n"},
		{script: "{ false | yes; } | head -1", stdout: "y\n", status: 1},
		{script: "sh -c 'kill -TERM $$' | cat", status: 143},
		{script: "grep z"},
		{script: "grep z # nothing"},
		{script: "grep a | grep z | wc -l", stdout: "0\n"},
		{script: "grep a /no/such/file | cat", status: 2},
		{script: "false | grep z", status: 1},
		{script: "false | grep z && echo no", status: 1},
		{script: `LC_ALL=C \grep z | env -i A=b /bin/grep z | timeout 9 "grep" z`},
		{script: "</dev/null grep z"},
		{script: "grep a >/no/such/file", status: 1, bashOnly: true},
		{script: "cat | grep a </no/such/file | cat", status: 1, bashOnly: true},
		{script: "grep a >/no/such/file || echo failed", stdout: "failed\n"},
		{script: "grep a /no/such/file 2>/dev/null", status: 2},
		{script: "set -e; cat | grep z >/dev/null; echo end", stdout: "end\n"},
		{script: "grep z >/dev/null; echo $?", stdout: "1\n"},
		{script: "grep z >/dev/null || echo none", stdout: "none\n"},
		{script: "GREP_COLORS=ms=7 grep --color=always a 2>&1 | grep -c 7m", stdout: "1\n"},
		{script: "env false grep", status: 1},
		{script: "cd / && (cat | { grep z; })"},
		{script: "grep z && echo found"},
		{script: "grep z || echo none", stdout: "none\n"},
		{script: "grep z || false", status: 1},
		{script: "grep z || test $? = 1 && echo one", stdout: "one\n"},
		{script: "grep z; echo $?", stdout: "1\n"},
		{script: "! grep -q a", status: 1},
		{script: "! cat | grep z && echo none", stdout: "none\n"},
		{script: "if yes | grep -q y; then echo yes; fi", stdout: "yes\n"},
		{script: "if false; then :; elif grep z; then echo yes; else echo no; fi", stdout: "no\n"},
		{script: "while grep z; do echo again; done"},
		{script: "has() { grep -q z; }; has || echo no; has", stdout: "no\n"},
		{script: "f() { false | grep z; }; f", status: 1},
		{script: "set -eu; grep z; yes | head -1; echo end", stdout: "y\nend\n"},
		{script: "set -e; { false; echo no; } | cat", status: 1},
		{script: "set -e; false | cat; echo no", status: 1},
		{script: "grep z <<E | cat - /dev/fd/3 3<<F\nz|\nE\nf\nF\n", stdout: "z|\nf\n"},
		{script: "cat <<E\n$(echo é | grep é)\nE", stdout: "é\n"},
		{script: "cat |\n  # why\n  grep \\\n a", stdout: "a\n"},
		{script: "echo a | grep a & wait", stdout: "a\n"},
		{script: `echo "$(echo 'a | b' | grep b)"`, stdout: "a | b\n"},
		{script: "case a in a) echo a | grep z;; esac"},
		{script: "cat |", status: 2},
		{script: "false | true; echo ${PIPESTATUS[*]}", stdout: "1 0\n", bashOnly: true},
		{script: "eval 'false | cat'", status: 1, bashOnly: true},
		{script: "time grep z |& cat", bashOnly: true},
		{script: "tee >(sleep 0.2; grep b) >/dev/null", stdout: "b\n", bashOnly: true},
	})
}

func TestSIGPIPEIsForgivenOnlyWhereTheNextStageStoppedReading(t *testing.T) {
	const dies = `sh -c 'kill -PIPE $$'`
	checkVerdicts(t, []verdict{
		{script: dies, status: 141},
		{script: "cat | " + dies, status: 141},
		{script: dies + " | cat", status: 141, stdout: anything},
		{script: "cat | " + dies + " | cat | cat", status: 141, stdout: anything},
		{script: dies + "; true", status: 141, stdout: anything},
		{script: "f() { " + dies + "; }; f | cat", status: 141, stdout: anything},
		{script: "{ " + dies + "; true; } | cat", status: 141, stdout: anything},
		{script: dies + " || true"},
		{script: dies + " | cat || true", bashOnly: true},
		{script: "yes | tee >(head -1 >/dev/null) >/dev/null", status: 141, bashOnly: true},
		{script: "yes | tee >(head -1 >/dev/null) | wc -l", status: 141, stdout: anything, bashOnly: true},
		{script: "exec 3> >(:); while :; do echo y >&3; done | cat", status: 141, bashOnly: true},
		{script: "yes | awk 1 | head -1", stdout: "y\n"},
		{script: "yes | grep y 2>/dev/null | head -1", stdout: "y\n"},
		{script: "set -e; yes | awk 1 | head -1; echo end", stdout: "y\nend\n"},
		{script: "{ yes; yes | cat; } | head -1", stdout: "y\n"},
		{script: "for i in 1 2; do yes; done | head -1", stdout: "y\n"},
		{script: "f() { yes; yes; }; f | head -1", stdout: "y\n"},
		{script: "echo $(yes | head -1)", stdout: "y\n"},
		{script: "head -1 <(yes)", stdout: "y\n", bashOnly: true},
		{script: "false || echo $? | awk 1 | cat", stdout: "1\n", bashOnly: true},
		{script: "sh -c 'exit 202'", status: 202},
		{script: "grep z || exit", status: 1},
	})
}

func TestOnlyOurOwnKillIsForgiven(t *testing.T) {
	const death = "0 137\n"
	for killedAt, counts := range map[int64]bool{0: false, int64(len(death)): true} {
		r := reports{script: &script{checked: []string{"sort"}}}
		r.killedAt.Store(&killedAt)
		if _, err := r.Write([]byte(death)); (err != nil) != counts {
			t.Errorf("we killed at offset %d, and a death at 0 gave %v", killedAt, err)
		}
	}
}

func TestLists(t *testing.T) {
	const killed = `sh -c 'kill -KILL $$'`
	checkVerdicts(t, []verdict{
		{script: "nosuch; true", status: 127},
		{script: "nosuch | sort\ntrue", status: 127},
		{script: "nosuch | false; true", status: 127},
		{script: "/dev/null; true", status: 126},
		{script: killed + "; true", status: 137},
		{script: "nosuch && true; true", status: 127},
		{script: "true && nosuch; true", status: 127},
		{script: "false || nosuch; true", status: 127},
		{script: "(nosuch); true", status: 127},
		{script: "(nosuch; true) 2>/dev/null | cat", status: 127},
		{script: "f() { nosuch; true; }; f", status: 127},
		{script: "if true; then nosuch; fi; true", status: 127},
		{script: "case a in a) nosuch;; esac; true", status: 127},
		{script: "for c in nosuch true; do $c; done", status: 127},
		{script: "while read -r l; do [ $l = b ] || " + killed + "; done", status: 137},
		{script: "nosuch; exit 0", status: 127},
		{script: "nosuch; exec true", status: 127},
		{script: "nosuch; : $?", status: 127},
		{script: "nosuch & wait", status: 127},
		{script: "nosuch &", status: 127},
		{script: "nosuch & wait $!; true", status: 127},
		{script: ": $(nosuch)", status: 127},
		{script: "x=$(nosuch); true", status: 127},
		{script: "exec 3>&1 9>&1; nosuch; true", status: 127},
		{script: "cat <(nosuch)", status: 127, bashOnly: true},
		{script: ": > >(nosuch)", status: 127, bashOnly: true},

		{script: "(exit 3); true", warns: true},
		{script: "false | cat; true", warns: true},
		{script: "cd /no/such; true", warns: true},
		{script: "true && false; true", warns: true},
		{script: "grep a /no/such; true", warns: true},
		{script: "echo a >/no/such; true", warns: true},
		{script: "{ cat; } >/no/such/file; true", warns: true},
		{script: "while read -r l; do echo $l; done </no/such; true", warns: true},
		{script: "for i in 1; do if true; then cat; fi >/no/such/file; done >/dev/null; true", warns: true},
		{script: ">/no/such/file; true", warns: true},
		{script: ": >/no/such/file; true", warns: true, bashOnly: true},
		{script: "for c in false true; do $c; done", warns: true},
		{script: "false & wait", warns: true},
		{script: "false; exit 3", status: 3},

		{script: "grep z; grep z >/dev/null; cat | grep z; true"},
		{script: "grep z && echo no; (grep z && echo no); f() { grep z; }; f; true"},
		{script: "set -eu; while read -r l; do [ $l = a ] && echo $l; done </dev/stdin; { cat; } <<E; true\ne\nE", stdout: "a\ne\n"},
		{script: "for i in 1; do { false && :; } >/dev/null; done", status: 1},
		{script: "grep z; true; echo $?", stdout: "0\n"},
		{script: "nosuch || true; ! nosuch; if nosuch; then :; fi; true"},
		{script: "command -v nosuch && echo no; type nosuch >/dev/null; true"},
		{script: "false && true; [ a = b ] && echo no; true"},
		{script: "set -e; ls /no/such && true; echo end", stdout: "end\n"},
		{script: "set -e; ls /no/such; echo no", status: 2},
		{script: "sh -c 'exit 3'; echo $?", stdout: "3\n"},
		{script: "f() { false; return; }; f || echo no", stdout: "no\n"},
		{script: "read -r a; read -r b; read -r none; echo $b", stdout: "b\n"},
		{script: "sleep 600 & kill $!; wait $!; true"},
		{script: "sleep 600 >/dev/null & sleep 600 | cat >/dev/null & true"},
		{script: "cat <<E; cat <<F\n$(ls -d /)\nE\nf\nF\necho `echo \\`ls -d /\\``", stdout: "/\nf\n/\n"},
		{script: "echo \"$(cat <<E\ne\nE\n)\" \"`ls -d \"/\"`\"; true", stdout: "e /\n"},
		{script: "ls -d \\\n / # why\nls -d /;ls -d /&wait", stdout: "/\n/\n/\n"},
		{script: "n=0; ((n++)); ls -d /; echo $_ $(</dev/null)", stdout: "/\n/\n", bashOnly: true},
	})
}
