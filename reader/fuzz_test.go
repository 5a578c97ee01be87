package reader_test

import (
	"os"
	"testing"

	"mrfs/internal/testing/testenv"
	"mrfs/reader"
)

// Whatever auto takes a file for, ranges that can be read give what one range does.
func FuzzDetect(f *testing.F) {
	sequence, err := os.ReadFile(testenv.RepoPath("testdata", "conformance", "generic.seq"))
	if err != nil {
		f.Fatal(err)
	}
	for i, data := range []string{string(sequence), "\xff\xfea\x00\r\x00\n\x00\"\x00", "PAR1\nPAR1", "\xca\xfd\r\n\x81"} {
		f.Add([]byte(data), uint8(i), uint8(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, kind, size uint8) {
		src := storedAs([]string{"a", "a.csv", "a.fq"}[kind%3], data)
		o := reader.Options{Encoding: []string{"", "", "", "gbk"}[kind%4], Generic: "int,text", MaxRecord: 1 << 20}
		want, wantErr := inRanges(src, o, src.Size)
		if got, err := inRanges(src, o, int64(size)+1+src.Size/20); err == nil && wantErr == nil && got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
