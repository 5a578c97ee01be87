package split_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

// fuzzedRecords reads data from memory, which lets a fuzzer try many more inputs than files
// would. It fails the test if ranges of about this size give another result than one range.
func fuzzedRecords(t *testing.T, name string, o reader.Options, data string, size uint8) ([]string, error) {
	t.Helper()
	read := func(size int64) (records []string, err error) {
		src := reader.Source{Name: name, Data: strings.NewReader(data), Size: int64(len(data))}
		detected, err := reader.Detect(src, o)
		if err != nil {
			return nil, err
		}
		file := reader.NewFile(src, detected)
		for start := int64(0); start < src.Size; start += size {
			scan, err := file.Scan(reader.Range{Start: start, End: start + size})
			if err != nil {
				return nil, err
			}
			record, err := scan.Next()
			for ; err == nil; record, err = scan.Next() {
				records = append(records, string(record.Value))
			}
			if scan.Close(); !errors.Is(err, io.EOF) {
				return nil, err
			}
		}
		return records, nil
	}
	whole, wholeErr := read(math.MaxInt32)
	if cut, err := read(int64(size) + int64(len(data)/8+1)); (err == nil) != (wholeErr == nil) || !slices.Equal(cut, whole) {
		t.Fatalf("ranges give %q, %v; one range gives %q, %v", cut, err, whole, wholeErr)
	}
	return whole, wholeErr
}

func FuzzJSON(f *testing.F) {
	f.Add(`[1, "\"]", {"a": [null]}]`, uint8(3))
	f.Add(`{"a": 1} [2] 3`, uint8(1))
	f.Add(`{"b": {"a": "]"}, "a": [1, {"a": []}], "c": -1e3}`, uint8(1))
	f.Fuzz(func(t *testing.T, data string, size uint8) {
		var object map[string]json.RawMessage
		_ = json.Unmarshal([]byte(data), &object) // it stays empty for other data
		for element, array := range map[string][]byte{"": []byte(data), "a": object["a"]} {
			got, err := fuzzedRecords(t, "data", reader.Options{Format: "json", Element: element}, data, size)
			if slices.ContainsFunc(got, func(record string) bool { return !json.Valid([]byte(record)) }) {
				t.Fatalf("got %q, which is not all JSON", got)
			}
			// Of a key that comes twice, encoding/json takes the last value.
			repeatsKey := err != nil && element != "" && strings.Count(data, `"a"`)+strings.Count(data, `\u0061`) > 1
			var want []json.RawMessage
			if json.Unmarshal(array, &want) == nil && want != nil && !repeatsKey && (err != nil || !slices.Equal(got, compacted(want))) {
				t.Fatalf("element %q: got %q, %v; want %q", element, got, err, want)
			}
		}
	})
}

func FuzzXML(f *testing.F) {
	f.Add(`<?p?><a><!--<r>--><r b=">"><r/><![CDATA[</r>]]></r></a>`, uint8(3))
	f.Add(`<!DOCTYPE a [<!ENTITY e "<r>">]><a><r>&e;</r><b><r/></b></a>`, uint8(0))
	f.Fuzz(func(t *testing.T, data string, size uint8) {
		got, err := fuzzedRecords(t, "data", reader.Options{Format: "xml", Element: "r"}, data, size)
		// encoding/xml takes nearly anything after <! for a declaration, and drops default namespaces.
		lax := strings.Count(data, "<!") > strings.Count(data, "<!--")+strings.Count(data, "<![CDATA[") || strings.Contains(data, "xmlns")
		if want, parseErr := xmlRecords(data); parseErr == nil && !lax && (err != nil || !slices.Equal(got, want)) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

// FuzzReads holds FASTA and FASTQ to lose no line, and to tear no read.
func FuzzReads(f *testing.F) {
	f.Add(">a\nAC\nGT\n>b\nGG\n", uint8(1))
	f.Add("@a\nAC\n+\n@+\n@b\nG\n+b\nI\n \n", uint8(2))
	f.Fuzz(func(t *testing.T, data string, size uint8) {
		for _, name := range []string{"a.fa", "a.fq"} {
			got, err := fuzzedRecords(t, name, reader.Options{}, data, size)
			if err != nil || data == "" || data[0] != '>' && data[0] != '@' || strings.Contains(data, "\r") {
				continue
			}
			if strings.TrimRight(strings.Join(got, "\n"), " \t\n") != strings.TrimRight(data, " \t\n") {
				t.Fatalf("%s: got %q", name, got)
			}
			for i, read := range got {
				if name == "a.fq" && strings.Count(read, "\n") != 3 || name == "a.fa" && (i > 0 && read[0] != '>' || strings.Contains(read, "\n>")) {
					t.Fatalf("%s: %q is not one read", name, read)
				}
			}
		}
	})
}

// withTarSums mends the checksum of each tar header, which would stop nearly every mutation.
func withTarSums(data []byte) []byte {
	data = bytes.Clone(data)
	for block := range slices.Chunk(data, 512) {
		if len(block) == 512 && string(block[257:262]) == "ustar" {
			copy(block[148:], "        ")
			sum := 0
			for _, b := range block {
				sum += int(b)
			}
			copy(block[148:], fmt.Sprintf("%06o\x00", sum))
		}
	}
	return data
}

// unpacked gives the contents of an archive's members as the standard library reads them.
// It is not ok if that cannot read them all.
func unpacked(data []byte) (contents []string, ok bool) {
	add := func(r io.Reader, err error) bool {
		if err != nil {
			return false
		}
		content, err := io.ReadAll(io.LimitReader(r, 1<<20))
		contents = append(contents, string(content))
		return err == nil && len(content) < 1<<20
	}
	if bytes.HasPrefix(data, []byte("PK")) {
		zipped, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		ok = err == nil && !slices.ContainsFunc(zipped.File, func(f *zip.File) bool { return !add(f.Open()) })
		return contents, ok
	}
	for members := tar.NewReader(bytes.NewReader(data)); ; {
		if _, err := members.Next(); !add(members, err) {
			return contents, errors.Is(err, io.EOF)
		}
	}
}

func FuzzArchives(f *testing.F) {
	for _, name := range []string{"a.tar", "stored.zip", "deflated.zip"} {
		f.Add([]byte(packers[name](f, member{"d/x", "a\nb\n"}, member{"é.csv", "\"c\n\"\n"})), name == "a.tar")
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte, compressed bool) {
		data = withTarSums(data)
		stored := string(data)
		if compressed {
			stored = compress(t, "gzip", stored)
		}
		in := split.Input{Members: "*", Reader: reader.Options{Format: "whole"}}
		plan, err := newPlan(in, writeFile(t, filepath.Join(dir, "a.tar"), stored))
		if err != nil {
			return
		}
		want, known := unpacked(data)
		opener := split.NewOpener(store.Local{}, nil)
		for _, s := range plan.Splits() {
			path := s.Parts[0].File.Path
			if filepath.Clean(path) != path {
				t.Fatalf("the member %q could leave its archive", path)
			}
			var got strings.Builder
			if opener.Write(&got, s) == nil && known && !slices.Contains(want, got.String()) {
				t.Fatalf("%s holds %q, which is none of %q", path, got.String(), want)
			}
		}
	})
}
