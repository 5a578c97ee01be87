package shuffle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

type countedReader struct {
	io.ReaderAt
	open *int
}

func (r countedReader) Close() error { *r.open--; return nil }

func TestThousandsOfFilesNeedFewDescriptors(t *testing.T) {
	for _, memory := range []int64{1, 64 << 20} {
		var files []File
		var a, b strings.Builder
		open, most := 0, 0
		for i := range 1000 {
			first, second := fmt.Sprintf("a\t%d\n", i), fmt.Sprintf("b\t%0*d\n", 1+blockSize*(i%10/9)*3, i)
			a.WriteString(first)
			b.WriteString(second)
			data, err := mapFile(Options{Memory: 1}, nil, second+first)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, File{Open: func() (Reader, int64, error) {
				open++
				most = max(most, open)
				return countedReader{bytes.NewReader(data), &open}, int64(len(data)), nil
			}})
		}
		var got strings.Builder
		tmp := t.TempDir()
		n, err := Merge(t.Context(), &got, Options{}, 0, files, memory, tmp)
		if err != nil || n != 2000 || got.String() != a.String()+b.String() {
			t.Errorf("wrong result: %d records, %v", n, err)
		}
		if left, _ := os.ReadDir(tmp); most > 65 || open != 0 || len(left) > 0 {
			t.Errorf("%d files were open at once; %d still are; %d are left in tmp", most, open, len(left))
		}
	}
}

func mergeAll(t *testing.T, o Options, file []byte) error {
	var errs error
	for p := range o.Partitions() {
		_, err := Merge(t.Context(), &fullWriter{1 << 20}, o, p, []File{memoryFile(file)}, 1, os.TempDir())
		errs = errors.Join(errs, err)
	}
	return errs
}

func twoRuns(t testing.TB, o Options) []byte {
	var file bytes.Buffer
	m, err := NewMapper(&file, o, 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = m.Write([]byte("a\t1\nb\t2\nb\t2\n"))
	err = m.spill()
	_, _ = m.Write([]byte("c\t3\na\t4\n"))
	if err := errors.Join(err, m.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestAnyDamageIsAnError(t *testing.T) {
	o := Options{Reducers: 2}
	file := twoRuns(t, o)
	if err := mergeAll(t, o, file); err != nil {
		t.Fatal(err)
	}
	for i := range file {
		flipped := slices.Clone(file)
		flipped[i] ^= 1 << (i % 8)
		for kind, damaged := range map[string][]byte{"flipped": flipped, "cut": file[:i], "beheaded": file[i+1:]} {
			if err := mergeAll(t, o, damaged); err == nil || !strings.HasPrefix(err.Error(), "shuffle file map: ") {
				t.Errorf("%s at %d: %v", kind, i, err)
			}
		}
	}
	if err := mergeAll(t, Options{Reducers: 2, Sort: "2n"}, file); err == nil || !strings.Contains(err.Error(), "other shuffle options") {
		t.Errorf("other options: %v", err)
	}
}

func TestMergeStopsWhenCancelled(t *testing.T) {
	file, err := mapFile(Options{}, nil, numbered(50_000))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	files := []File{{Open: func() (Reader, int64, error) { cancel(); return memoryFile(file).Open() }}}
	if _, err := Merge(ctx, io.Discard, Options{}, 0, files, 1, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// FuzzMerge reads its input as a whole file, and then, to get past the
// checksums, as the records of a sound one.
func FuzzMerge(f *testing.F) {
	kinds := []Options{{}, {Sort: "2n"}, {Reduce: Count}, {Reduce: Sum, Sort: "1n"}, {Reduce: Aggregate, Streaming: &Streaming{}}}
	for kind, o := range kinds {
		file := twoRuns(f, o)
		f.Add(file, uint8(kind))
		f.Add(file[blockHeadSize:blockHeadSize+le.Uint32(file)], uint8(kind))
	}
	f.Fuzz(func(t *testing.T, data []byte, kind uint8) {
		o := kinds[int(kind)%len(kinds)]
		_ = mergeAll(t, o, data)

		var file bytes.Buffer
		w := newFileWriter(&file, o.fingerprint())
		for range 2 {
			w.blocks.block, w.blocks.open = len(w.blocks.buf), true
			w.blocks.buf = slices.Concat(w.blocks.buf, make([]byte, blockHeadSize), data)
			_ = w.blocks.flush()
			w.endPartition(0)
			_ = w.endRun()
		}
		_ = w.close()
		if err := mergeAll(t, o, file.Bytes()); err != nil && strings.Contains(err.Error(), "offset") && strings.Contains(err.Error(), "wrong checksum") {
			t.Errorf("a sound file: %v", err)
		}
	})
}

// A mount merges its partitions side by side, from one list. The race detector has a say here.
func TestMergesMayShareTheirFiles(t *testing.T) {
	data, err := mapFile(Options{}, nil, "b\t2\na\t1\n")
	if err != nil {
		t.Fatal(err)
	}
	files, tmp := []File{memoryFile(data)}, t.TempDir()
	var merges sync.WaitGroup
	for range 8 {
		merges.Go(func() {
			var got strings.Builder
			if _, err := Merge(t.Context(), &got, Options{}, 0, files, 1, tmp); err != nil || got.String() != "a\t1\nb\t2\n" {
				t.Errorf("got %q, %v", got.String(), err)
			}
		})
	}
	merges.Wait()
}
