package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func text(input string) func(*Stdin) error {
	return func(stdin *Stdin) error {
		_, err := io.WriteString(stdin, input)
		return err
	}
}

func TestNothingOutlivesACommand(t *testing.T) {
	tooLong := errors.New("too long")
	for script, want := range map[string]error{"sleep 600 >/dev/null & echo $!": nil, "sleep 600 & echo $!; wait": tooLong} {
		ctx, cancel := context.WithCancelCause(t.Context())
		var pid string
		err := Command{Script: script, Feed: text(""), Stderr: io.Discard, Stdout: writerFunc(func(p []byte) error {
			pid = strings.TrimSpace(string(p))
			if want != nil {
				cancel(want)
			}
			return nil
		})}.Run(ctx)
		cancel(nil)
		if !errors.Is(err, want) {
			t.Errorf("%q: %v, want %v", script, err, want)
		}
		awaitDeath(t, pid)
	}
}

func awaitDeath(t *testing.T, pid string) {
	for tries := 0; ; tries++ {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		if err != nil || bytes.Contains(stat, []byte(") Z")) {
			return
		}
		if tries == 1000 {
			t.Fatalf("%s was left", stat)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }

func TestFailuresAroundTheCommand(t *testing.T) {
	broken := errors.New("broken")
	err := Command{Script: "cat; true", Feed: func(*Stdin) error { return broken }, Stdout: io.Discard, Stderr: io.Discard}.Run(t.Context())
	if !errors.Is(err, broken) {
		t.Errorf("a failed read gave %v", err)
	}
	err = Command{Script: "yes", Feed: text(""), Stdout: writerFunc(func([]byte) error { return broken }), Stderr: io.Discard}.Run(t.Context())
	if !errors.Is(err, broken) {
		t.Errorf("a failed write gave %v", err)
	}
}

func lines(t testing.TB, size int) (*os.File, []byte) {
	var data []byte
	for i := 0; len(data) < size; i++ {
		data = fmt.Appendf(data, "%d is a line of about the length that a log has, give or take\n", i)
	}
	name := filepath.Join(t.TempDir(), "lines")
	if err := os.WriteFile(name, data, 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f, data
}

func TestSplice(t *testing.T) {
	f, data := lines(t, 5<<20)
	run := func(script string, length int) ([]byte, error) {
		var stdout bytes.Buffer
		feed := func(stdin *Stdin) error { return stdin.Splice(f, 7, int64(length)) }
		err := Command{Script: script, Feed: feed, Stdout: &stdout, Stderr: io.Discard}.Run(t.Context())
		return stdout.Bytes(), err
	}
	if got, err := run("cat", len(data)-9); err != nil || !bytes.Equal(got, data[7:len(data)-2]) {
		t.Errorf("cat got %d bytes, %v", len(got), err)
	}
	if got, err := run("head -c 3", len(data)-9); err != nil || !bytes.Equal(got, data[7:10]) {
		t.Errorf("head got %q, %v", got, err)
	}
	if _, err := run("cat", len(data)); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a short file gave %v", err)
	}
}

func BenchmarkFeed(b *testing.B) {
	f, data := lines(b, 128<<20)
	for _, tool := range []string{"mawk '{n+=NF} END {print n}'", "grep -c zzz", "mawk 1"} {
		for source, redirect := range map[string]string{"pipe": "", "file": " <" + f.Name()} {
			b.Run(tool+"/"+source, func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				feed := func(stdin *Stdin) error { return stdin.Splice(f, 0, int64(len(data))) }
				for b.Loop() {
					if err := (Command{Script: tool + redirect, Feed: feed, Stdout: io.Discard, Stderr: os.Stderr}).Run(b.Context()); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
