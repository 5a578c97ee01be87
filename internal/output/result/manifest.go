package result

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"mrfs/store"
)

const manifestVersion = 1

// A Manifest describes a directory as its last commit left it. docs/outputs.md explains each field.
type Manifest struct {
	Version     int    `json:"version"`
	Job         string `json:"job"`
	Fingerprint string `json:"fingerprint,omitempty"`
	Rows
	Files    []File           `json:"files"`
	Inputs   []File           `json:"inputs"`
	Counters map[string]int64 `json:"counters"`
	// Skipped counts the input's records that the job went on without.
	Skipped int64 `json:"skipped,omitempty"`
}

// A File is one of the result's, or one that the job read.
type File struct {
	Input string `json:"input,omitempty"`
	Path  string `json:"path"`
	// Exact is set if the path is not UTF-8, which JSON cannot hold.
	Exact []byte `json:"path_base64,omitempty"`
	Size  int64  `json:"size"`
	// AppendedBy is the fingerprint of the job that added the file, if that was an append.
	AppendedBy string `json:"appended_by,omitempty"`
}

// NewFile describes a file of the named input, or of the result if input is empty.
func NewFile(input, path string, size int64) File {
	f := File{Input: input, Path: path, Size: size}
	if !utf8.ValidString(path) {
		f.Exact = []byte(path)
	}
	return f
}

// ExactPath returns the file's path, byte for byte.
func (f File) ExactPath() string { return cmp.Or(string(f.Exact), f.Path) }

// Encode returns the manifest's stored form, in which no list is null.
func (m Manifest) Encode() ([]byte, error) {
	m.Version, m.Files, m.Dialect = manifestVersion, append([]File{}, m.Files...), m.Dialect.stored()
	if m.Inputs == nil {
		m.Inputs = []File{}
	}
	if m.Counters == nil {
		m.Counters = map[string]int64{}
	}
	slices.SortFunc(m.Files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	data, err := json.MarshalIndent(m, "", " ")
	return append(data, '\n'), err
}

// ReadManifest returns a directory's manifest. That is the zero Manifest if the
// file is missing, or is another program's or another version's.
func ReadManifest(st store.Store, dir string) (m Manifest, err error) {
	data, err := store.ReadFile(st, store.Join(dir, ManifestName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return m, err
	}
	if json.Unmarshal(data, &m) != nil || m.Version != manifestVersion {
		return Manifest{}, nil
	}
	m.Dialect = m.Dialect.exact()
	m.Files = slices.DeleteFunc(m.Files, func(f File) bool { return !IsRelative(f.ExactPath()) || Reserved(f.ExactPath()) })
	for i, f := range m.Files { // release 0.1.0 showed its last append only by that job's id in the names
		if f.AppendedBy == "" && m.Job != "" && strings.Contains(f.Path, "-"+m.Job) {
			m.Files[i].AppendedBy = m.Fingerprint
		}
	}
	return m, nil
}
