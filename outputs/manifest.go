package outputs

import "mrfs/internal/output/result"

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

// manifest lists the job's files, and those of earlier jobs that stay.
func (p *plan) manifest(jobID, fingerprint string, from Provenance) ([]byte, error) {
	m := result.Manifest{Job: jobID, Fingerprint: fingerprint, Counters: from.Counters}
	for _, in := range from.Inputs {
		m.Inputs = append(m.Inputs, result.NewFile(in.Name, in.Path, in.Size))
	}
	for _, file := range p.files {
		m.Files = append(m.Files, result.NewFile("", file.Path, file.Size))
	}
	earlier, err := result.ReadManifest(p.st, p.loc)
	if err != nil {
		return nil, err
	}
	for _, file := range earlier.Files {
		info, err := p.find(file.ExactPath())
		if err != nil {
			return nil, err
		}
		if info != nil && !info.IsDir {
			m.Files = append(m.Files, result.NewFile("", file.ExactPath(), info.Size))
		}
	}
	return m.Encode()
}
