package shuffle

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"mrfs/internal/format/dialect"
)

func gathered(t *testing.T, o Options, files ...File) ([]byte, uint64) {
	t.Helper()
	var file bytes.Buffer
	weight, err := Gather(t.Context(), &file, o, files, o.Share(1))
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes(), weight
}

func mergeEach(t *testing.T, o Options, files ...File) []string {
	t.Helper()
	parts, tmp := make([]string, o.Partitions()), t.TempDir()
	for p := range parts {
		var out strings.Builder
		if _, err := Merge(t.Context(), &out, o, p, files, o.Share(1), tmp); err != nil {
			t.Fatal(err)
		}
		parts[p] = out.String()
	}
	return parts
}

func TestGatheringChangesNoResult(t *testing.T) {
	for i, o := range []Options{
		{Reducers: 3},
		{Reducers: 600, Sort: "2nr", Memory: 8 << 20},
		{Reducers: 4, Reduce: Count},
		{Reducers: 4, KeyBy: "2", Reduce: Count},
		{Reducers: 2, Streaming: &Streaming{}},
		{Reducers: 4, Sort: "1,2n", TotalOrder: true},
		{Reducers: 4, Reduce: Count, TotalOrder: true},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			o.Memory = max(o.Memory, 1)
			r, inputs := rand.New(rand.NewPCG(4, uint64(i))), []string{"", "", "", strings.Repeat("long", 70_000) + "\n"}
			for _, n := range []int{1, 4_000, 0, 30, 6_000, 200, 200} {
				inputs = append(inputs, strings.Join(randomLines(r, n, "\n"), ""))
			}
			var survey Survey
			var files []File
			for group := range slices.Chunk(inputs, 3) {
				var own []File
				for _, input := range group {
					file, err := mapFile(o, nil, input)
					if err != nil {
						t.Fatal(err)
					}
					own = append(own, memoryFile(file))
				}
				file, weight := gathered(t, o, own...)
				files, survey.weight = append(files, memoryFile(file)), survey.weight+weight
			}
			want := shuffle(t, o, inputs...)
			o.Plan, _ = survey.Plan(t.Context(), o, files, 1, t.TempDir())
			got := mergeEach(t, o, files...)
			if strings.Join(got, "") != strings.Join(want, "") || got[1] == "" || !o.TotalOrder && !slices.Equal(got, want) {
				t.Error("the parts differ from those of the map files")
			}
		})
	}
}

func TestGatheringDividesNoKeyOfATotalOrder(t *testing.T) {
	var rows strings.Builder
	for i := range 900 {
		fmt.Fprintf(&rows, "%d\t%d\n", i%3, i)
	}
	for header, o := range map[string]Options{"": {KeyBy: "1", Sort: "1,2n"}, "k\tn\n": {Table: true, KeyBy: "k", Sort: "k,n:n"}} {
		o.TotalOrder, o.Reducers, o.Memory = true, 4, 1
		mapped, err := mapFile(o, nil, header+rows.String())
		if err != nil {
			t.Fatal(err)
		}
		var survey Survey
		if o.Table {
			survey.headers.Header = dialect.Header{Row: "k\tn", Dialect: tabs}
		}
		o.Plan = &Plan{Header: survey.Header()}
		file, weight := gathered(t, o, memoryFile(mapped))
		survey.weight = weight
		o.Plan, _ = survey.Plan(t.Context(), o, []File{memoryFile(file)}, 1, t.TempDir())
		for p, part := range mergeEach(t, o, memoryFile(file)) {
			if n := strings.Count(strings.TrimPrefix(part, header), "\n"); n != []int{300, 300, 300, 0}[p] {
				t.Errorf("header %q: part %d has %d rows, and each key has 300", header, p, n)
			}
		}
	}
}

func TestGatheringTakesVersion1AndRefusesDamage(t *testing.T) {
	o := Options{Reducers: 5}
	old, err := os.ReadFile("testdata/version1.map")
	if err != nil {
		t.Fatal(err)
	}
	file, _ := gathered(t, o, memoryFile(old), memoryFile(twoRuns(t, o)))
	want := []string{"c\t3\nc\t3\n", "", "", "a\t1\na\t4\na\t1\na\t4\n", strings.Repeat("b\t2\n", 4)}
	if got := mergeEach(t, o, memoryFile(file)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	for i := range file {
		damaged := slices.Clone(file)
		damaged[i] ^= 1 << (i % 8)
		if _, err := Gather(t.Context(), io.Discard, o, []File{memoryFile(damaged)}, 1); err == nil {
			t.Errorf("a flipped bit at %d passed", i)
		}
	}
}

// A remoteFile counts what it is told to expect, and refuses any other read.
type remoteFile struct {
	data           []byte
	from, to       int64
	fetches, bytes int64
}

func (f *remoteFile) Expect(offset, length int64) func() {
	f.from, f.to, f.fetches, f.bytes = offset, offset+length, f.fetches+1, f.bytes+length
	return func() { f.to = 0 }
}

func (f *remoteFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset < f.from || offset+int64(len(p)) > f.to {
		return 0, fmt.Errorf("a read of %d bytes at %d was not announced", len(p), offset)
	}
	return copy(p, f.data[offset:]), nil
}

func (*remoteFile) Close() error { return nil }

func TestASegmentIsOneFetchOfItsOwnBytes(t *testing.T) {
	const count, memory = 100, 8 << 20 // more than are kept open, and than fit
	o := Options{Reducers: 2}
	data, err := mapFile(o, nil, numbered(15_000))
	if err != nil {
		t.Fatal(err)
	}
	remotes, files := make([]remoteFile, count), make([]File, count)
	for i := range files {
		remotes[i].data = data
		files[i] = File{FetchOnce: true, Open: func() (Reader, int64, error) { return &remotes[i], int64(len(data)), nil }}
	}
	own, _ := segmentsOf(t.Context(), []File{memoryFile(data)}, o, 0)
	if count*own[0].length < memory {
		t.Fatal("the partition fits in memory, so this shows nothing")
	}
	if _, err := Merge(t.Context(), io.Discard, o, 0, files, memory, t.TempDir()); err != nil {
		t.Fatal(err)
	}
	for i, f := range remotes {
		if f.fetches != 2 || f.bytes != indexWindow+own[0].length {
			t.Fatalf("file %d: %d fetches of %d bytes, for an index and a segment of %d", i, f.fetches, f.bytes, own[0].length)
		}
	}
}
