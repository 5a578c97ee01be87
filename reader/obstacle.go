package reader

import "mrfs/internal/codec"

// MayHaveObstacle reports whether [File.Obstacle] may have something to say of a file of this name.
func (o Options) MayHaveObstacle(name string) bool {
	return o.SplitCompressed && o.CodecOf(name) != "" && !o.format().OneRecord
}

// Obstacle says why a file cannot be cut despite the option split-compressed. It is
// empty if the file can. After "; " it may go on to say what helps.
func (f *File) Obstacle() (string, error) {
	switch doubter, doubts := f.seeker.(codec.Doubter); {
	case !f.opts.MayHaveObstacle(f.src.Name):
		return "", nil
	case f.opts.Decode != "":
		return "the command of --decode reads it from its start; decode it into a file first", nil
	case !f.codec.Seeks(true):
		return f.codec.Name + " can be read only from its start; compress it with bgzip, pzstd, xz -T0 or bzip2", nil
	case !f.format.text:
		return "only text can be cut while it is compressed; store it uncompressed", nil
	case f.isTranscoded():
		return "text that is not UTF-8 can be read only from its start; convert it to UTF-8", nil
	case doubts:
		return doubter.Obstacle()
	}
	return "", nil
}

// isTranscoded leaves a file that cannot be read for its reader to explain.
func (f *File) isTranscoded() bool {
	w, err := f.openText()
	if err == nil {
		w.close()
	}
	return f.transcode
}

// identity changes whenever the stored bytes do. It is empty if there is no telling.
func (f *File) identity() string {
	if f.src.Identity == nil {
		return ""
	}
	return f.src.Identity()
}

// pinDecoder adds to r what lets another process begin to decode near it.
func (f *File) pinDecoder(r Range) (_ Range, err error) {
	pinner, pins := f.seeker.(codec.Pinner)
	start, end := r.Start, r.End
	if r.From != nil {
		start = r.From.Stored
	}
	if r.Until > 0 {
		end = start // its End counts decoded bytes
	}
	if pins && start > 0 {
		r.Checkpoint, err = pinner.Pin(start, end)
	}
	if err != nil {
		return r, f.errorAt(0, err)
	}
	return r, nil
}
