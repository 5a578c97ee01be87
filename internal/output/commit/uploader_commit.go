package commit

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"mrfs/internal/output/result"
	"mrfs/store"
)

// This file is an uploader's part in a commit. Before the decision it only takes
// down the old _SUCCESS. After it, each step can be repeated until all are done.

func (u *uploader) prepare(j *journal, p *plan) error {
	for _, file := range slices.Concat(p.files, p.notes) {
		if file.At == p.at(file.Path) { // a plain mount has shown it
			continue
		}
		u.stamp(file)
		if file.Upload == nil || file.Upload.Path != p.at(file.Path) {
			return errBoundToName(p.at(file.Path))
		}
		j.Uploads = append(j.Uploads, *file.Upload)
	}
	j.Notes = len(p.notes)

	// Several entries can have one name: a file and a directory, or keys with doubled slashes.
	var doomed []store.Info
	parents := map[string]bool{}
	for _, rel := range p.aside {
		parent := path.Dir(string(rel))
		if parents[parent] {
			continue
		}
		parents[parent] = true
		entries, err := p.listings.list(p.st, p.at(parent))
		if err != nil {
			return err
		}
		for _, e := range entries {
			if p.isAside[path.Join(parent, path.Base(e.Path))] && e.Path != j.work.success() {
				doomed = append(doomed, e)
			}
		}
	}
	trees := make([][]store.Info, len(doomed))
	err := inParallel(u.traits, doomed, func(i int, e store.Info) (err error) {
		trees[i] = []store.Info{e}
		if e.IsDir {
			trees[i], err = u.objects.ListTree(e.Path)
		}
		return err
	})
	for _, object := range slices.Concat(trees...) {
		j.Old = append(j.Old, escaped(object.Path))
	}
	return err
}

// apply makes sure that the commit can be finished, while it can still be given up.
func (u *uploader) apply(j *journal) error {
	err := inParallel(u.traits, j.Uploads, func(i int, upload store.Upload) error {
		// What the commit has just staged is not worth a request, unless an old result is at stake.
		if len(j.Aside) == 0 && store.Within(j.at(j.Moves[i][0]), j.work.at(commitName)) {
			return nil
		}
		return u.objects.CheckUpload(upload)
	})
	if missing(err) {
		return fmt.Errorf("%w, perhaps by a lifecycle rule of the bucket; run the job again", err)
	}
	if err != nil || !slices.Contains(j.Aside, result.SuccessName) {
		return err
	}
	old, err := u.objects.Get(j.work.success())
	if err != nil {
		return unlessMissing(err)
	}
	return steps(func() error { return u.objects.Put(j.old(0), old) }, func() error { return u.Remove(j.work.success()) })
}

func (u *uploader) undo(j *journal) error {
	old, err := u.objects.Get(j.old(0))
	if err != nil {
		return unlessMissing(err)
	}
	return u.objects.Put(j.work.success(), old)
}

func (u *uploader) decide(staged, _ string) error   { return u.Remove(staged) }
func (u *uploader) undecide(staged, _ string) error { return u.objects.Put(staged, nil) }
func (u *uploader) mark(j *journal) error           { return u.objects.Put(j.work.success(), nil) }

// finish removes the old objects, and then shows the new ones. An old object whose
// key a new one takes is overwritten instead: to remove it would not be safe to repeat.
func (u *uploader) finish(j *journal) error {
	// Once all has shown, the result is its owner's to change.
	finished := j.work.at(commitName, finishedName)
	if _, err := u.objects.Get(finished); !missing(err) {
		return err
	}
	isNew, isOld := map[string]bool{}, map[string]bool{}
	for _, upload := range j.Uploads {
		isNew[upload.Path] = true
	}
	var old []store.Info
	for _, loc := range j.Old {
		isOld[string(loc)] = true
		if !isNew[string(loc)] {
			old = append(old, store.Info{Path: string(loc), IsDir: loc[len(loc)-1] == '/'})
		}
	}
	complete := func(from, to int) func() error {
		return func() error {
			return inParallel(u.traits, j.Uploads[from:to], func(i int, upload store.Upload) error {
				return u.complete(j.at(j.Moves[from+i][0]), upload, isOld[upload.Path])
			})
		}
	}
	data := len(j.Uploads) - j.Notes
	err := steps(func() error { return u.removeObjects(old) }, complete(0, data), complete(data, len(j.Uploads)),
		func() error { return u.objects.Put(finished, nil) })
	switch {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%w, and is not overwritten; move it away", err)
	case missing(err):
		return u.giveUp(j, err)
	}
	return err
}

// giveUp ends a commit that can never be finished, or it would stop every later job.
func (u *uploader) giveUp(j *journal, cause error) error {
	err := steps(func() error { return u.objects.Put(j.at(result.UnfinishedName), nil) }, j.work.clear)
	if err != nil {
		return err
	}
	return fmt.Errorf("%w, so a commit cannot be finished and %s holds only a part of it; run the job again with --if-exists replace", cause, u.dir)
}

// validUploads holds an uploader's part of a journal to the directory that it is in.
func (j *journal) validUploads() bool {
	if j.work.pub.renames() {
		return true
	}
	outside := func(loc escaped) bool { return !store.Within(string(loc), j.work.dir) }
	return len(j.Uploads) == len(j.Moves) && j.Notes >= 0 && j.Notes <= len(j.Uploads) && !slices.ContainsFunc(j.Old, outside) &&
		!slices.ContainsFunc(j.Uploads, func(u store.Upload) bool { return outside(escaped(u.Path)) })
}
