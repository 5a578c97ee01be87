package rcfile

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"testing"

	"mrfs/internal/format/container"
	"mrfs/internal/testing/testenv"
)

func load(t testing.TB, name string) []byte {
	t.Helper()
	file, err := os.ReadFile(testenv.RepoPath("testdata/rcfile", name))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// read joins a range's cells and rows. It stops early, since a few bytes can stand for billions of rows.
func read(file []byte, start, end, limit int64) (text []byte, rows int, err error) {
	r, err := NewReader(bytes.NewReader(file), int64(len(file)), start, end, limit)
	for ; err == nil && len(text) < 1<<16; rows++ {
		var row Row
		if row, err = r.Next(); errors.Is(err, io.EOF) {
			return text, rows, nil
		}
		text = append(append(text, bytes.Join(row.Cells, []byte("\t"))...), '\n')
	}
	return text, rows, err
}

func readAll(file []byte) ([]byte, error) {
	text, _, err := read(file, 0, math.MaxInt64, 1<<20)
	return text, err
}

func TestSplitsAreHives(t *testing.T) {
	for line := range strings.Lines(string(load(t, "splits.tsv"))) {
		var name string
		var start, length int64
		if _, err := fmt.Sscan(line, &name, &start, &length); err != nil {
			t.Fatal(err)
		}
		text, rows, err := read(load(t, name), start, start+length, 1<<20)
		if got := fmt.Sprintf("%s\t%d\t%d\t%d\t%x\n", name, start, length, rows, sha256.Sum256(text)); err != nil || got != line {
			t.Errorf("got %q, %v; want %q", got, err, line)
		}
	}
}

func TestBzip2(t *testing.T) {
	want, _ := readAll(load(t, "plain.rc"))
	if got, err := readAll(load(t, "bzip2.rc")); err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d bytes, %v; want %d", len(got), err, len(want))
	}
}

func TestTruncationIsAnError(t *testing.T) {
	for _, name := range []string{"plain.rc", "old-gzip.rc"} {
		file := load(t, name)
		r, _ := NewReader(bytes.NewReader(file), int64(len(file)), 0, math.MaxInt64, 1<<20)
		row, err := r.Next()
		if err != nil {
			t.Fatal(err)
		}
		for n := range row.End + 1 {
			if _, err := readAll(file[:n]); (err == nil) != (n == row.Start || n == row.End) {
				t.Errorf("%s cut at %d: %v", name, n, err)
			}
		}
	}
}

func TestDamageToACompressedGroupIsSeen(t *testing.T) {
	file := load(t, "deflate.rc")
	r, _ := NewReader(bytes.NewReader(file), int64(len(file)), 0, math.MaxInt64, 1<<20)
	row, _ := r.Next()
	file = file[:row.End]
	want, _ := readAll(file)
	for i := row.Start; i < row.End; i++ {
		file[i] ^= 4
		if got, err := readAll(file); err == nil && !bytes.Equal(got, want) {
			t.Errorf("damage at %d went unseen", i)
		}
		file[i] ^= 4
	}
}

// group makes an uncompressed file of one row group.
func group(columns, index, cells string) []byte {
	file := container.AppendText([]byte(magic+"\x00\x00\x00\x00\x01"), columnsKey)
	file = append(container.AppendText(file, columns), "0123456789abcdef"...)
	file = append(file, 0, 0, 0, byte(len(index)+len(cells)), 0, 0, 0, byte(len(index)), 0, 0, 0, byte(len(index)))
	return append(file, index+cells...)
}

func TestGroups(t *testing.T) {
	for _, c := range []struct {
		file          []byte
		want, wantErr string
	}{
		{group("2", "\x02\x02\x02\x02\x01\xfe\x00\x00\x00", "ab"), "a\t\nb\t\n", ""},
		{group("1", "\x03\x02\x02\x02\x01\x01", "ab"), "", "holds less"},
		{group("1", "\x01\x02\x02\x02\x01\x01", "ab"), "", "holds more"},
		{group("1", "\x01\x02\x03\x01\x02", "ab"), "", "has 2 bytes, but claims 3"},
		{group("1", "\x01\x8c\x7f\xff\xff\xff\x02\x01\x02", "ab"), "", "2147483647 bytes are due"},
		{group("2", "\x01\x02\x02\x01\x02", "ab"), "", "does not match its index"},
		{group("2000000000", "", ""), "", "number of columns"},
		{[]byte("RCF\x02"), "", "not an RCFile"},
		{nil, "", "not an RCFile"},
		{load(t, "../conformance/generic.seq"), "", "is a SequenceFile"},
	} {
		got, err := readAll(c.file)
		if c.wantErr == "" && (err != nil || string(got) != c.want) || c.wantErr != "" && !strings.Contains(fmt.Sprint(err), c.wantErr) {
			t.Errorf("got %q, %v; want %q, %s", got, err, c.want, c.wantErr)
		}
	}
	if _, _, err := read(load(t, "gzip.rc"), 0, math.MaxInt64, 299); !errors.Is(err, container.ErrTooLong) {
		t.Errorf("past the limit: %v", err)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(group("2", "\x02\x02\x02\x02\x01\xfe\x00\x00\x00", "ab"), uint16(0))
	f.Add(load(f, "old-plain.rc")[:2400], uint16(300))
	f.Add(load(f, "lz4.rc")[:700], uint16(0))
	f.Fuzz(func(t *testing.T, file []byte, start uint16) {
		if _, _, err := read(file, int64(start), math.MaxInt64, 1<<10); err != nil && !errors.As(err, new(*container.Error)) {
			t.Fatalf("an error with no offset: %v", err)
		}
	})
}
