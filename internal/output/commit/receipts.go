package commit

import (
	"path"
	"strings"

	"mrfs/internal/output/result"
)

// A Receipt is a hidden file that an append commits together with its data, in
// its first directory, and removes once its user has been told. So one that is
// still there is the evidence that a job which seemed to fail did commit. Other
// jobs leave it alone.
type Receipt struct {
	JobID string
	Loc   string
}

// Receipt returns a job's receipt, whether or not that exists.
func (g *Group) Receipt(jobID string) Receipt {
	return Receipt{jobID, g.Dirs[0].at(result.ReceiptPrefix + jobID)}
}

// Receipts lists those that exist.
func (g *Group) Receipts() (found []Receipt, err error) {
	entries, err := g.Dirs[0].earlier.list(g.Dirs[0].st, g.Dirs[0].loc)
	for _, e := range entries {
		if jobID, ok := strings.CutPrefix(path.Base(e.Path), result.ReceiptPrefix); ok {
			found = append(found, g.Receipt(jobID))
		}
	}
	return found, err
}

// HoldsAppend reports whether any file is still there that a job with this fingerprint appended.
func (g *Group) HoldsAppend(fingerprint string) (bool, error) {
	for _, d := range g.Dirs {
		m, err := result.ReadManifest(d.st, d.loc)
		if err != nil {
			return false, err
		}
		for _, file := range m.Files {
			if file.AppendedBy != fingerprint {
				continue
			}
			if there, err := d.st.exists(d.at(file.ExactPath())); there || err != nil {
				return there, err
			}
		}
	}
	return false, nil
}

// LastCommit returns the id of the job that committed last, if it had this
// fingerprint and its result stands in every directory.
func (g *Group) LastCommit(fingerprint string) (jobID string, err error) {
	for _, d := range g.Dirs {
		m, err := result.ReadManifest(d.st, d.loc)
		if err != nil || m.Fingerprint != fingerprint {
			return "", err
		}
		if whole, err := d.st.exists(d.at(result.SuccessName)); !whole {
			return "", err
		}
		jobID = m.Job
	}
	return jobID, nil
}
