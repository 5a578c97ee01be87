package result

import (
	"path"
	"regexp"
	"sync"

	"mrfs/store"
)

// JournalName is the file, in a job's directory under _temporary, of a commit that is under way.
const JournalName = "journal.json"

// jobID matches the name of such a directory. Those of Hadoop's and Spark's jobs differ.
var jobID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{8}T\d{6}-\w+$`) })

// A Progress is how far a job has come in a directory that it has not committed.
type Progress int

const (
	// Settled means that the directory is a whole result, or that no mrfs job has begun there.
	Settled Progress = iota
	// Begun means that none of the job's files shows yet.
	Begun
	// Partial means that some of them may.
	Partial
)

// ProgressIn looks for an uncommitted job in dir. has tells if a name is in dir. A job
// that runs or has failed beside a _SUCCESS does not count, as it has changed nothing.
func ProgressIn(st store.Store, dir string, has func(name string) bool) Progress {
	shown, working := has(UnfinishedName), has(TemporaryName)
	switch {
	case !shown && !working, has(SuccessName):
		return Settled
	case shown:
		return Partial
	}
	progress := Settled
	works, _ := st.List(store.Join(dir, TemporaryName)) // if it is no directory, it is no job's
	for _, work := range works {
		if !jobID().MatchString(path.Base(work.Path)) {
			continue
		}
		if _, err := st.Stat(store.Join(work.Path, JournalName)); err == nil {
			return Partial
		}
		progress = Begun
	}
	return progress
}
