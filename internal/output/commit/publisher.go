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
	// create starts a staged file, known by the location at, that is to become
	// dest. It need not be readable until then.
	create(at, dest string) (store.Writer, error)
	// renames reports whether a file, staged or shown, can be given another name.
	// If not, dest is kept to, unless a directory turns out to need that name.
	renames() bool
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

	// show publishes one file at once, for a plain mount, in the place of any at dest.
	show(at, dest string) error
	// apply makes those of a journal's changes that can be undone.
	apply(j *journal) error
	// decide takes away, in one step, the empty file staged as a directory's
	// _SUCCESS. Once the first directory's is gone, the commit has happened.
	decide(staged, success string) error
	// finish makes the changes that are left. It may be cut short and called again.
	finish(j *journal) error
	// undecide and undo take back whatever decide and apply did, if anything.
	// Neither is called once any directory of the job has begun to finish.
	undecide(staged, success string) error
	undo(j *journal) error
}

// publisherFor chooses by what the store that holds loc can do.
func publisherFor(st storage, _ string) publisher { return renamer{st} }
