package outputs

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"mrfs/store"
)

const manifestVersion = 1

// Provenance is what a commit records of the job, in each .manifest.json.
type Provenance struct {
	Inputs   []Input
	Counters map[string]int64
}

// An Input is one file that a job read.
type Input struct {
	// Name is the named input that the file belongs to.
	Name string
	Path string
	Size int64
}

type manifest struct {
	Version     int              `json:"version"`
	Job         string           `json:"job"`
	Fingerprint string           `json:"fingerprint,omitempty"`
	Files       []manifestFile   `json:"files"`
	Inputs      []manifestFile   `json:"inputs"`
	Counters    map[string]int64 `json:"counters"`
}

type manifestFile struct {
	Input string `json:"input,omitempty"`
	Path  string `json:"path"`
	// Exact is set if the path is not UTF-8, which JSON cannot hold.
	Exact []byte `json:"path_base64,omitempty"`
	Size  int64  `json:"size"`
}

func newManifestFile(input, path string, size int64) manifestFile {
	f := manifestFile{Input: input, Path: path, Size: size}
	if !utf8.ValidString(path) {
		f.Exact = []byte(path)
	}
	return f
}

// manifest lists the job's files, and those of earlier jobs that stay.
func (p *plan) manifest(jobID, fingerprint string, from Provenance) ([]byte, error) {
	m := manifest{manifestVersion, jobID, fingerprint, []manifestFile{}, []manifestFile{}, from.Counters}
	if m.Counters == nil {
		m.Counters = map[string]int64{}
	}
	for _, in := range from.Inputs {
		m.Inputs = append(m.Inputs, newManifestFile(in.Name, in.Path, in.Size))
	}
	for _, file := range p.files {
		m.Files = append(m.Files, newManifestFile("", file.Path, file.Size))
	}
	earlier, err := p.readManifest()
	if err != nil {
		return nil, err
	}
	for _, file := range earlier.Files {
		rel := cmp.Or(string(file.Exact), file.Path)
		if !isRelative(rel) || reserved(rel) {
			continue
		}
		info, err := p.find(rel)
		if err != nil {
			return nil, err
		}
		if info != nil && !info.IsDir {
			m.Files = append(m.Files, newManifestFile("", rel, info.Size))
		}
	}
	slices.SortFunc(m.Files, func(a, b manifestFile) int { return cmp.Compare(a.Path, b.Path) })
	data, err := json.MarshalIndent(m, "", " ")
	return append(data, '\n'), err
}

// readManifest returns the directory's present manifest, or an empty one unless it is ours.
func (d *dir) readManifest() (m manifest, err error) {
	data, err := store.ReadFile(d.st, d.at(manifestName))
	if err != nil || json.Unmarshal(data, &m) != nil || m.Version != manifestVersion {
		return manifest{}, unlessMissing(err)
	}
	return m, nil
}

// isRelative reports whether rel is a clean path that stays below its directory.
func isRelative(rel string) bool { return rel != "." && fs.ValidPath(strings.ToValidUTF8(rel, "?")) }
