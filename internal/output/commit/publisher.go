// Package commit makes a job's files appear in its directories: all, or none.
//
// A [Group] holds the locks on a job's directories. In each [Dir] the job has its
// [Work] under _temporary, where a [Stage] makes files that no reader sees yet.
// The commit plans where each goes, writes that down in a journal, and leaves the
// rest to the directory's publisher. If it dies, the next job reads the journal,
// and finishes or undoes it.
package commit

import "mrfs/store"

// A publisher is how one kind of store keeps files out of sight, and then shows
// them. Nothing else in a job renames. Its methods are safe for concurrent use,
// and all but create try again by themselves.
type publisher interface {
	// begin makes a job's work exist. begun fails with [fs.ErrNotExist] once it does not.
	begin(w Work) error
	begun(w Work) error
	// clear removes a job's work, and all that was staged in it. Nothing else is writing to the directory.
	clear(w Work) error

	// create starts a staged file, known by the location at, that is to become
	// dest. It need not be readable until then.
	create(at, dest string) (store.Writer, error)
	// renames reports whether a file, staged or shown, can be given another name.
	// If not, it can only become dest, and what is published cannot be taken back.
	renames() bool
	// stamp gives a piece that was staged here what another process needs to publish it.
	stamp(p *Piece)
	// holds reports whether a staged file is still there, and whole.
	holds(p *Piece) (bool, error)
	// discard removes a file of the job's work, staged or not, or a directory of
	// them. One that is missing is no error.
	discard(at string) error
	// save makes loc hold data, whole or not at all, even across a crash.
	save(loc string, data []byte) error

	// claim makes the directory to hold all that an attempt has put in from: its
	// record, whose bytes are given, and its staged private files. Of all attempts
	// with one to, only one wins. After an error it may have won all the same.
	claim(from, to string, record []byte) (won bool, err error)
	// claimed lists the directories in dir that have been won, and are whole.
	claimed(dir string) ([]store.Info, error)

	// show publishes one file at once, for a plain mount. overwrite says that an earlier one is at dest.
	show(at, dest string, overwrite bool) error
	// prepare adds to a journal what only this publisher needs.
	prepare(j *journal, p *plan) error
	// apply makes those of a journal's changes that can be undone.
	apply(j *journal) error
	// decide takes away, in one step, the empty file staged as a directory's
	// _SUCCESS. Once the first directory's is gone, the commit has happened.
	decide(staged, success string) error
	// finish makes the changes that are left, and mark adds _SUCCESS, unless decide
	// did. Both may be cut short and called again.
	finish(j *journal) error
	mark(j *journal) error
	// undecide and undo take back whatever decide and apply did, if anything.
	// Neither is called once any directory of the job has begun to finish.
	undecide(staged, success string) error
	undo(j *journal) error
}

// publisherFor chooses by what the store that holds loc can do.
func publisherFor(st storage, loc string) publisher {
	if objects, ok := store.As[store.ObjectStore](st, loc); ok {
		return &uploader{storage: st, objects: objects, dir: loc, known: map[string]*staged{}}
	}
	return renamer{st}
}
