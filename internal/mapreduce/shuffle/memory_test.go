package shuffle

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mrfs/internal/testing/testenv"
)

// resident returns a line of /proc/self/status, in bytes.
func resident(t *testing.T, name string) (n int64) {
	status, err := os.ReadFile("/proc/self/status")
	_, line, _ := strings.Cut(string(status), name+":")
	if _, scanErr := fmt.Sscan(line, &n); err != nil || scanErr != nil {
		t.Fatal(err, scanErr)
	}
	return n << 10
}

// growth returns how far the peak of memory rose while run ran.
func growth(t *testing.T, run func()) int64 {
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		testenv.Missing(t, "the peak of memory cannot be reset: "+err.Error())
	}
	before := resident(t, "VmHWM")
	run()
	return resident(t, "VmHWM") - before
}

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
		grew := growth(t, func() {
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
