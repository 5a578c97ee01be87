package commit

import (
	"path"
	"slices"
	"strings"

	"mrfs/internal/output/encode"
	"mrfs/internal/output/result"
	"mrfs/store"
)

// setOldSkippedAside takes the skipped records of the result that a replace removes.
// A directory of that name that holds anything else is the user's.
func (p *plan) setOldSkippedAside() error {
	if p.ifExists != Replace || slices.ContainsFunc(p.outputs, (*encode.Output).Routed) {
		return nil
	}
	entries, err := p.list(result.SkippedDir)
	isUsers := func(e store.Info) bool { return !strings.HasPrefix(path.Base(e.Path), result.SkippedPrefix) }
	if err != nil || len(entries) == 0 || slices.ContainsFunc(entries, isUsers) {
		return err
	}
	return p.setAside(result.SkippedDir)
}

// skippedDir lists the directory for the job's skipped records, if it is to be made here.
func (p *plan) skippedDir(c Content) []string {
	if len(c.Skipped) == 0 || !slices.ContainsFunc(p.outputs, func(o *encode.Output) bool { return o.Name == c.SkippedWith }) {
		return nil
	}
	return []string{result.SkippedDir}
}

// noteSkipped stages the records that the job went on without.
func (p *plan) noteSkipped(c Content) (err error) {
	if p.skippedDir(c) == nil {
		return nil
	}
	name := result.SkippedPrefix + p.work.JobID
	note := &Piece{Path: path.Join(result.SkippedDir, name), At: store.Join(p.stage.loc, name)}
	p.notes = append(p.notes, note)
	note.Size, err = p.stage.put(note.At, p.at(note.Path), writing(c.Skipped))
	return err
}
