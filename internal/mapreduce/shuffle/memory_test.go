package shuffle

import (
	"bufio"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mrfs/internal/testing/testenv"
)

func TestMemoryFollowsNeitherTheInputNorTheLimit(t *testing.T) {
	const slack = 16 << 20
	for _, c := range []struct {
		name          string
		memory, grows int64
		lines         int
		key           func(int) int
	}{
		{"unique keys", 4 << 20, 4 << 20, 40 << 10, func(i int) int { return i * 7919 % 1000003 }},
		{"one key", 4 << 20, 4 << 20, 40 << 10, func(int) int { return 0 }},
		{"a small job", 1 << 40, 0, 100, func(i int) int { return i }},
	} {
		path, padding := filepath.Join(t.TempDir(), "map"), strings.Repeat("x", 1000)+"\n"
		grew := testenv.MemoryGrowth(t, func() {
			f, err := os.Create(path)
			if err != nil {
				t.Fatal(err)
			}
			defer f.Close()
			m, err := NewMapper(f, Options{}, c.memory, nil)
			if err != nil {
				t.Fatal(err)
			}
			w := bufio.NewWriter(m)
			for i := range c.lines {
				fmt.Fprintf(w, "%d\t%d", c.key(i), i)
				_, _ = w.WriteString(padding)
			}
			_ = w.Flush()
			if err := m.Close(); err != nil {
				t.Fatal(err)
			}
			if n, err := Merge(t.Context(), io.Discard, Options{}, 0, []File{LocalFile(path)}, c.memory, t.TempDir()); err != nil || n != int64(c.lines) {
				t.Fatal(n, err)
			}
		})
		if grew > c.grows+slack {
			t.Errorf("%s: memory grew by %d MiB", c.name, grew>>20)
		}
	}
}

func TestALongLineCostsAboutTwiceItsLength(t *testing.T) {
	const length = 32 << 20
	piece := []byte(strings.Repeat("x", 1<<16))
	for _, c := range []struct {
		Options
		before, after string
		// copies is how often the line may be held at once.
		copies int64
	}{
		{Options{}, "", "\n", 1},
		{Options{Sort: "1n", Reducers: 2}, "7\t", "\n", 1},
		{Options{Sort: "1r"}, "", "\n", 2},
		{Options{Reduce: Sum}, "", "\t1\n", 2},
		{Options{KeyBy: "2"}, "", "\t1\n", 2},
		{Options{Streaming: &Streaming{ReduceSeparator: "="}}, "k\t", "\n", 1},
	} {
		path, merged := filepath.Join(t.TempDir(), "map"), crc32.NewIEEE()
		want := crc32.NewIEEE()
		grew := testenv.MemoryGrowth(t, func() {
			f, err := os.Create(path)
			if err != nil {
				t.Fatal(err)
			}
			defer f.Close()
			m, err := NewMapper(f, c.Options, 1<<20, nil)
			if err != nil {
				t.Fatal(err)
			}
			_, _ = io.WriteString(m, c.before) // Close repeats an error
			if c.Streaming != nil {
				c.before = "k="
			}
			_, _ = io.WriteString(want, c.before)
			both := io.MultiWriter(m, want)
			for range length / len(piece) {
				_, _ = both.Write(piece)
			}
			_, _ = io.WriteString(both, c.after)
			err = m.Close()
			for p := 0; p < c.Partitions() && err == nil; p++ {
				_, err = Merge(t.Context(), merged, c.Options, p, []File{LocalFile(path)}, 1<<20, t.TempDir())
			}
			if err != nil {
				t.Fatal(err)
			}
		})
		if grew > c.copies*length+length/2 || merged.Sum32() != want.Sum32() {
			t.Errorf("%+v: memory grew by %d MiB; the line came back whole: %t", c.Options, grew>>20, merged.Sum32() == want.Sum32())
		}
	}
}
