package e2e

import "testing"

func TestJobForms(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("a.txt", "a1\na2\n")
	s.write("b.txt", "b1;b2")
	s.write("x[1],y.txt", "odd\n")
	s.write("dt=2024/p", "dated\n")
	s.write("job.toml", "\ufeffversion = 1\r\nkey = 'offset'\r\n[in.z]\r\npaths = ['a.txt']\r\n[in.b]\r\npaths = 'b.txt'\r\ndelimiter = ';'\r\n")
	s.want(`mrfs cat 'x[1],y.txt' a.txt,a.txt 2>/dev/null`, "odd\na1\na2\na1\na2\n")
	s.want(`mrfs cat b.txt -i two=a.txt -i ./dt=2024 "file://$PWD/a.txt"`, "b1;b2\ndated\na1\na2\na1\na2\n")
	s.want(`mrfs cat -f job.toml`, "0\ta1\n3\ta2\n0\tb1;3\tb2;")
	s.want(`mrfs cat -f job.toml -i z=dt=2024 --delimiter '\x62' --set z.delimiter='\n'`, "0\tdated\n0\tb1\t1;b4\t2b")
	s.want(`mrfs cat a.txt --max-split=2 --split-size 1 --split 1`, "a2\n")
	s.want(`for size in 1k 1KB 1KiB 1024; do seq 1000 > n; mrfs splits n --split-size $size --json | wc -l; done`, "4\n4\n4\n4\n")
	s.want(`mrfs splits a.txt --json --exact --suffix .log | sed "s|$PWD||"`,
		`{"input":"main","index":0,"name":"split-00000.log","parts":[{"path":"/a.txt","start":0,"length":6,"from":0,"to":6}],"records":2,"size":6}`+"\n")
}

func TestWrongCalls(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("a.txt", "a\n")
	s.write("a.csv", "a\n")
	s.write("typo.toml", "[in.a]\npaths = 'a.txt'\nsplitsize = 1\n")
	s.write("broken.toml", "\n[in.a\n")
	s.write("later.toml", "version = 2\n")
	for call, word := range map[string]string{
		``:                                    "no command",
		`cta`:                                 "did you mean cat",
		`cat`:                                 "no input",
		`cat a.txt --nope`:                    "--nope",
		`cat a.txt --split-size 1x`:           "not a size",
		`cat a.txt --split-size 0`:            "at least 1",
		`cat a.txt --split-size 99999999999T`: "too large",
		`cat a.txt --format doc`:              "use one of",
		`cat a.txt --delimiter '\q'`:          "bad escape",
		`cat a.txt --include '('`:             "include",
		`cat a.txt --separator ,`:             "fits no input",
		`cat a.csv --delimiter ';'`:           "separator",
		`cat a.txt --format fixed`:            "record-size",
		`cat a.txt --format whole --combine`:  "combine",
		`cat a.txt --set b.key=path`:          "no input named b",
		`cat a.txt --set main.nope=1`:         "unknown key",
		`cat a.txt --compress gzip`:           "-o DIR",
		`cat a.txt --suffix /x`:               "suffix",
		`cat a.txt --split 1`:                 "no split 1",
		`cat a.txt -i b=a.txt --split 0`:      "one input",
		`cat 'a[.txt'`:                        "never closed",
		`cat '[z-a]'`:                         "reversed",
		`cat a.txt,`:                          "empty path",
		`cat gs://bucket/a`:                   "unknown scheme",
		`cat "$(printf '{a,b}%.0s' {1..40})"`: "more than 10000",
		`cat -f typo.toml`:                    `unknown key "splitsize"`,
		`cat -f broken.toml`:                  "line 2",
		`cat -f later.toml`:                   "version",
	} {
		s.wantError("mrfs "+call, 2, word)
	}
}

func TestInputFailures(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`mkdir -p d/sub; echo a > d/a; echo h > _h; mkfifo pipe; truncate -s 1T sparse; printf 'a\nlong line\nb\n' > long`)
	s.wantError(`mrfs cat '*.log'`, 1, "*.log matches nothing")
	s.wantError(`mrfs cat $'no\e[2J\nfile'.'\['`, 2)
	s.wantError(`mrfs cat $'no\e\nfile'`, 1, `no\x1b\nfile`)
	s.wantError(`mrfs cat _h`, 1, "hidden")
	s.wantError(`mrfs cat d`, 1, "d/sub", "--recursive")
	s.wantError(`mrfs cat 'pip*'`, 1, "not a regular file")
	s.wantError(`mrfs splits sparse --split-size 1`, 1, "more than 2000000 splits")
	s.wantError(`mrfs cat long --max-record 5`, 1, "long: offset 2", "max-record")
}

func TestCSVAsSpreadsheetsSaveIt(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("saved.CSV", "\ufeffID;CITY\r\n1;Oslo\r\n  \r\n\r\n\"2\n\";Rome\r\n")
	s.write("hint.csv", "sep=;\r\nid;city\r\n")
	s.want(`mrfs run saved.CSV -q --header repeat --split-size 9 -o out --route '{key}' --route-by city; tail -n+1 out/[A-Z]*`,
		"==> out/Oslo <==\n1;Oslo\n\n==> out/Rome <==\n\"2\n\";Rome\n")
	s.wantError(`mrfs cat hint.csv --header drop`, 0, "warning", `"sep=;"`)
}
