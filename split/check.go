package split

import (
	"cmp"
	"sync"

	"mrfs/reader"
	"mrfs/store"
)

// CheckSplit fails with [ErrChanged] if one of a split's files has changed.
func (o *Opener) CheckSplit(s Split) error {
	if len(s.Parts) == 0 || s.Parts[0].File.Version == "" {
		return o.eachPart(s, func(int, *openFile) error { return nil })
	}
	// To open a file that has a version asks the store nothing.
	files := make([]*File, len(s.Parts))
	for i, p := range s.Parts {
		files[i] = p.File
	}
	return o.checkFiles(s.Input, *s.Reader, storedFiles(files))
}

// Check fails with [ErrChanged] if any file of the plan has changed.
func (o *Opener) Check(plan *Plan) error {
	for _, in := range plan.Inputs {
		if err := o.checkFiles(in.Name, in.Reader, storedFiles(in.Files)); err != nil {
			return err
		}
	}
	return nil
}

// checkFiles reports the first file that has changed. It asks about several at
// once where that hides a store's round trips.
func (o *Opener) checkFiles(input string, options reader.Options, files []*File) error {
	for len(files) > 0 {
		batch := files[:min(len(files), max(1, store.TraitsOf(o.store, files[0].Path).Listings))]
		files = files[len(batch):]
		errs := make([]error, len(batch))
		var others sync.WaitGroup
		for i := 1; i < len(batch); i++ {
			others.Go(func() { errs[i] = o.checkFile(input, options, batch[i]) })
		}
		errs[0] = o.checkFile(input, options, batch[0])
		others.Wait()
		if err := cmp.Or(errs...); err != nil {
			return err
		}
	}
	return nil
}

func (o *Opener) checkFile(input string, options reader.Options, f *File) error {
	o.mu.Lock()
	used := o.sources[keyOf(input, f)]
	o.mu.Unlock()
	src := cmp.Or(used, newSource(o.store, f))
	if used == nil && f.Sample == 0 || !src.rewritable {
		if err := src.checkName(); err != nil {
			return err
		}
	} else {
		if err := src.open(); err != nil {
			return err
		}
		defer src.close()
	}
	o.warnIfTorn(options, src)
	return nil
}
