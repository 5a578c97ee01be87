package e2e

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"mrfs/internal/testing/testenv"
)

func withExamples(s *sandbox) *sandbox {
	s.env = append(s.env, "examples="+testenv.RepoPath("scripts", "examples"), "conformance="+testenv.RepoPath("testdata", "conformance"))
	return s
}

func TestExampleWordCount(t *testing.T) {
	t.Parallel()
	for script, sandbox := range map[string]func(*testing.T) *sandbox{"word-count.sh": newSandbox, "word-count-mount.sh": newMountSandbox} {
		t.Run(script, func(t *testing.T) {
			s := withExamples(sandbox(t))
			s.write("books/a", words(2000))
			s.write("books/b", "1 1.0 1 end")
			s.want(`gzip books/a; "$examples/`+script+`" books out
				zcat -f books/* | tr ' ' '\n' | sort | uniq -c | awk '{ print $2 "\t" $1 }' | cmp - <(sort out/part-*)
				ls out/_SUCCESS "$TMPDIR"/ | xargs | sed "s|$TMPDIR||"`, "out/_SUCCESS /:\n")
		})
	}
}

func TestExampleCleanLogs(t *testing.T) {
	t.Parallel()
	s := withExamples(newSandbox(t))
	s.write("data/2024/05/01/00/log", "INFO a\nDEBUG x\n\n")
	s.write("data/2024/05/01/01/log", "DEBUG y\n")
	s.write("data/2024/05/01/23/log", "WARN b\n")
	s.write("data/2024/05/02/07/log", "INFO c\n")
	s.want(`"$examples/clean-logs.sh" data out '2024/05/*'; cat out/2024/05/01/*; echo; cat out/2024/05/02/*`, "INFO a\nWARN b\n\nINFO c\n")
	s.write("data/2024/05/02/07/log", "INFO d\n")
	s.want(`ls -i out/2024/05/01 > before; "$examples/clean-logs.sh" data out 2024/05/02
		ls -i out/2024/05/01 | cmp - before; cat out/2024/05/*/*`, "INFO a\nWARN b\nINFO d\n")
}

func TestExampleMultipleOutputs(t *testing.T) {
	t.Parallel()
	withExamples(newSandbox(t)).want(`"$examples/multiple-outputs.sh" "$conformance/multiple-outputs/input.txt" out
		diff -r -x .manifest.json -x input.txt -x part-r-00000 "$conformance/multiple-outputs" out; find out -name 'part-*'`, "")
}

func TestExampleJoin(t *testing.T) {
	t.Parallel()
	s := withExamples(newSandbox(t))
	s.write("customers", "id,name\r\n1,Acme\r\n2,\"Nuts, Bolts\"\r\n3,Idle\r\n")
	s.write("orders", "2=30\n1=10\n9=99\n2=5\n")
	s.want(`"$examples/join.sh" customers orders out; sort -s -k1,1 out/part-*`, "1\tAcme\t10\n2\tNuts, Bolts\t30\n2\tNuts, Bolts\t5\n")
}

func TestExamplePackFiles(t *testing.T) {
	t.Parallel()
	s := withExamples(newMountSandbox(t))
	noise := make([]byte, 5000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	s.write("small/noise.gz", string(noise))
	s.write("small/a note", "one\r\ntwo\tthree")
	s.write("small/empty", "")
	s.want(`"$examples/pack-files.sh" small packed copy; diff -r small copy; ls packed; head -c 3 packed/part-*`, "_SUCCESS\npart-r-00000\nSEQ")
}

func TestExamplePartitionCSV(t *testing.T) {
	t.Parallel()
	s := withExamples(newSandbox(t))
	header := []string{"id", "note", "city"}
	all, byCity := [][]string{header}, map[string][][]string{}
	for i := range 20_000 {
		row := []string{fmt.Sprint(i), strings.Repeat("line,\"x\"\n", i%4), []string{"Oslo", "Lima", "San José"}[i%3]}
		all, byCity[row[2]] = append(all, row), append(byCity[row[2]], row)
	}
	text := func(rows [][]string) string {
		var b strings.Builder
		must(t, csv.NewWriter(&b).WriteAll(rows))
		return b.String()
	}
	s.write("big.csv", text(all))
	s.want(`"$examples/partition-csv.sh" big.csv city out --split-size 30K; ls out`, "Lima.csv\nOslo.csv\nSan José.csv\n_SUCCESS\n")
	for city, rows := range byCity {
		if s.read("out/"+city+".csv") != text(append([][]string{header}, rows...)) {
			t.Errorf("%s.csv does not hold that city's rows, in order, under one header", city)
		}
	}
}
