// Package conformance holds any way of reading splits to the results recorded
// from Hadoop in testdata/conformance. Only tests use it.
package conformance

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mrfs/internal/testing/testenv"
	"mrfs/reader"
	"mrfs/split"
)

// A Case is a line of cases.jsonl.
type Case struct {
	Name, Group, Paths, Error string
	Options                   map[string]string
	Splits                    []recorded
}

type recorded struct {
	Parts   []part
	Records int64
	Plain   string `json:"in_sha256"`
	Keyed   string `json:"kv_sha256"`
}

type part struct {
	Path          string
	Start, Length int64
}

// A Split is what the code under test gave.
type Split struct {
	split.Description
	Data []byte
}

// DataDir is what the cases' paths are relative to.
func DataDir() string { return testenv.RepoPath("testdata", "conformance", "data") }

// Cases leaves out the two that mrfs reverses on purpose; they have tests of their own.
func Cases(t testing.TB) []Case {
	data, err := os.ReadFile(filepath.Join(DataDir(), "..", "cases.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var cases []Case
	for line := range bytes.Lines(data) {
		var c Case
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		if c.Name != "glob-double-star-is-one-level" && c.Name != "kv-only-first-separator-character-counts" && slices.Contains(reader.Formats(), c.Options["format"]) {
			cases = append(cases, c)
		}
	}
	return cases
}

// Flags are the case's options on the command line.
func (c Case) Flags() []string {
	var flags []string
	for _, key := range slices.Sorted(maps.Keys(c.Options)) {
		flags = append(flags, "--"+key+"="+c.Options[key])
	}
	return flags
}

// Input is the case for package split, with paths relative to DataDir.
func (c Case) Input(t testing.TB) split.Input {
	o := c.Options
	number := func(key string) int64 {
		n, err := strconv.ParseInt(cmp.Or(o[key], "0"), 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	return split.Input{
		Name: "main", Paths: []split.Path{{Glob: c.Paths}},
		Recursive: o["recursive"] == "true", Combine: o["combine"] == "true",
		BlockSize: number("block-size"), MinSplit: number("min-split"), MaxSplit: number("max-split"), Maps: number("maps"),
		Reader: reader.Options{
			Format: o["format"], Newline: o["newline"], Delimiter: o["delimiter"], Separator: o["separator"],
			Lines: number("lines"), RecordSize: number("record-size"), Filter: o["filter"], Binary: o["binary"] == "true",
		},
	}
}

// Check calls read with the option key unset and, where Hadoop's keys were
// recorded, with "offset". Paths may lie under any copy of DataDir named data.
func (c Case) Check(t *testing.T, read func(key string) ([]Split, error)) {
	t.Helper()
	got, err := read("")
	if c.Error != "" {
		if err == nil {
			t.Fatalf("no error, but %s", c.Error)
		}
		return
	}
	c.compare(t, got, err, func(r recorded) string { return r.Plain })
	if len(c.Splits) > 0 && c.Splits[0].Keyed != "" {
		got, err = read("offset")
		c.compare(t, got, err, func(r recorded) string { return r.Keyed })
	}
}

func (c Case) compare(t *testing.T, splits []Split, err error, hash func(recorded) string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if len(splits) != len(c.Splits) {
		t.Fatalf("%d splits, want %d", len(splits), len(c.Splits))
	}
	slices.SortStableFunc(splits, func(a, b Split) int {
		return cmp.Or(strings.Compare(a.Parts[0].Path, b.Parts[0].Path), cmp.Compare(a.Parts[0].Start, b.Parts[0].Start))
	})
	for i, want := range c.Splits {
		got := splits[i]
		samePart := func(g split.PartDescription, w part) bool {
			return strings.HasSuffix(g.Path, "/data/"+w.Path) && g.Start == w.Start && g.Length == w.Length
		}
		if !slices.EqualFunc(got.Parts, want.Parts, samePart) {
			t.Errorf("split %d has parts %v, want %v", i, got.Parts, want.Parts)
		}
		if *got.Records != want.Records || *got.Size != int64(len(got.Data)) {
			t.Errorf("split %d is said to hold %d records in %d bytes, want %d in %d", i, *got.Records, *got.Size, want.Records, len(got.Data))
		}
		if sum := fmt.Sprintf("%x", sha256.Sum256(got.Data)); sum != hash(want) {
			t.Errorf("split %d holds other bytes than Hadoop's: %.200q", i, got.Data)
		}
	}
}
