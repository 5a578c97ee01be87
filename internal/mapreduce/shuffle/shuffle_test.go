package shuffle

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"mrfs/internal/testing/testenv"
)

func memoryFile(b []byte) File {
	return File{Name: "map", Open: func() (Reader, int64, error) { return borrowed{bytes.NewReader(b)}, int64(len(b)), nil }}
}

func mapFile(o Options, combine CombineFunc, input string) ([]byte, error) {
	file, _, err := mapSide(o, combine, input)
	return file, err
}

// mapSide writes input in pieces that cut records.
func mapSide(o Options, combine CombineFunc, input string) ([]byte, Notes, error) {
	var file bytes.Buffer
	m, err := NewMapper(&file, o, o.Share(1), combine)
	if err != nil {
		return nil, Notes{}, err
	}
	for size := 1; len(input) > 0; size = size*3%9973 + 1 {
		n := min(size, len(input))
		_, _ = m.Write([]byte(input[:n])) // Close repeats an error
		input = input[n:]
	}
	err = m.Close()
	return file.Bytes(), m.Notes(), err
}

// tryShuffle returns each partition of the inputs, which are a mapper's each.
func tryShuffle(t testing.TB, o Options, combine CombineFunc, inputs ...string) ([]string, error) {
	var files []File
	var survey Survey
	for i, input := range inputs {
		b, notes, err := mapSide(o, combine, input)
		if err := cmp.Or(err, survey.Add(notes, fmt.Sprint("mapper ", i))); err != nil {
			return nil, err
		}
		files = append(files, memoryFile(b))
	}
	parts, tmp := make([]string, o.Partitions()), t.TempDir()
	var err error
	if o.Plan, err = survey.Plan(t.Context(), o, files, o.Share(1), tmp); err != nil {
		return nil, err
	}
	for p := range parts {
		var out strings.Builder
		if _, err := Merge(t.Context(), &out, o, p, files, o.Share(1), tmp); err != nil {
			return nil, err
		}
		parts[p] = out.String()
	}
	return parts, nil
}

func shuffle(t testing.TB, o Options, inputs ...string) []string {
	t.Helper()
	parts, err := tryShuffle(t, o, nil, inputs...)
	if err != nil {
		t.Fatal(err)
	}
	return parts
}

func TestPartitionsAreHadoops(t *testing.T) {
	table, err := os.ReadFile(testenv.RepoPath("testdata", "conformance", "partition.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for row := range strings.Lines(string(table)) {
		hexKey, numbers, _ := strings.Cut(row, "\t")
		key, err := hex.DecodeString(hexKey)
		var l layout
		var want uint32
		if _, scanErr := fmt.Sscan(numbers, &l.partitions, &want); err != nil || scanErr != nil {
			t.Fatalf("bad row %q", row)
		}
		if got := l.partition(key); got != want {
			t.Errorf("%q among %d: partition %d, want %d", key, l.partitions, got, want)
		}
	}
}

// randomLines has repeated lines, repeated keys, long common prefixes, missing
// fields, odd numbers and odd bytes.
func randomLines(r *rand.Rand, n int, end string) []string {
	odd := []string{"", "a", "a\x01", "a\x02", "\xff", "é", "0", "-0", "00", "-", ".", "-.5", ".50", "0.5", " 7", "+7", "7x", "1e3",
		"1e-05", "-2E+3", "1e", "0e9", "1e-70", "2e-80", "-3e99", "100e-2", "0x1.8p1", "0x", "inf", "-Infinity", "0.001",
		"1,5", "a\r", "abcdefg", "abcdefgh", "a\n", "a\x00", strings.Repeat("8", 126), "1" + strings.Repeat("0", 126), "-" + strings.Repeat("9", 200)}
	distinct := 1 << r.IntN(20)
	lines := make([]string, n)
	for i := range lines {
		if i > 0 && r.IntN(5) == 0 {
			lines[i] = lines[i-1]
			continue
		}
		fields := make([]string, 1+r.IntN(4))
		for j := range fields {
			switch k := r.IntN(distinct); r.IntN(8) {
			case 0:
				fields[j] = strings.ReplaceAll(odd[r.IntN(len(odd))], end, "")
			case 1, 2:
				fields[j] = fmt.Sprint("a/long/common/prefix/", k)
			case 3:
				fields[j] = fmt.Sprint(float64(k-distinct/2) / 8)
			default:
				fields[j] = fmt.Sprint(k - distinct/2)
			}
		}
		lines[i] = strings.Join(fields, "\t") + end
	}
	return lines
}

func TestEqualsStableSort(t *testing.T) {
	testenv.NeedTools(t, "sort")
	for i, c := range []struct {
		Options
		lines int
		args  string
	}{
		{Options{}, 120_000, "-k1,1"},
		{Options{Reducers: 3}, 8_000, "-k1,1"},
		{Options{Memory: 64 << 20}, 60_000, "-k1,1"},
		{Options{KeyFields: 2, Reducers: 2}, 8_000, "-k1,2"},
		{Options{NUL: true}, 8_000, "-z -k1,1"},
		{Options{NUL: true, Sort: "1n,2r"}, 8_000, "-z -k1,1n -k2,2r"},
		{Options{Sort: "1,2n,3r", Reducers: 5}, 8_000, "-k1,1 -k2,2n -k3,3r"},
		{Options{Sort: "2nr", Reducers: 4}, 8_000, "-k2,2nr"},
		{Options{Sort: "1r", Memory: 8 << 20}, 8_000, "-k1,1r"},
		{Options{Sort: "3,1n", KeyFields: 2}, 8_000, "-k3,3 -k1,1n"},
		{Options{Sort: "2g,3gr"}, 8_000, "-k2,2g -k3,3gr"},
	} {
		t.Run(fmt.Sprint(i, c.args), func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, uint64(i)))
			o, end := c.Options, "\n"
			o.Memory = max(o.Memory, 1)
			if o.NUL {
				end = "\x00"
			}
			var inputs []string
			want := make([]strings.Builder, o.Partitions())
			for range 4 {
				lines := randomLines(r, c.lines/4, end)
				lines[r.IntN(len(lines))] = strings.Repeat("x", r.IntN(400_000)) + "\t1" + end
				inputs = append(inputs, strings.Join(lines, ""), "")
				for _, line := range lines {
					fields := strings.Split(strings.TrimSuffix(line, end), "\t")
					key := strings.Join(fields[:min(len(fields), max(o.KeyFields, 1))], "\t")
					want[int(javaHash(1, []byte(key))&0x7fffffff)%len(want)].WriteString(line)
				}
			}
			for p, got := range shuffle(t, o, inputs...) {
				sort := exec.Command("sort", append([]string{"-s", "-t\t"}, strings.Fields(c.args)...)...)
				sort.Env, sort.Stdin = []string{"LC_ALL=C"}, strings.NewReader(want[p].String())
				sorted, err := sort.Output()
				if err != nil {
					t.Fatal(err)
				}
				if got != string(sorted) {
					t.Errorf("partition %d differs from sort's (%d and %d bytes)", p, len(got), len(sorted))
				}
			}
		})
	}
}
