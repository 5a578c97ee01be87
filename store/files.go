package store

import (
	"errors"
	"io"
	"io/fs"
)

// ReadFile returns a whole file.
func ReadFile(st Store, loc string) ([]byte, error) {
	if objects, ok := As[ObjectStore](st, loc); ok {
		return objects.Get(loc)
	}
	f, err := st.Open(loc)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	data := make([]byte, info.Size)
	_, err = io.ReadFull(io.NewSectionReader(f, 0, info.Size), data)
	return data, err
}

// WriteFile creates a file that holds data. It never overwrites.
func WriteFile(st Store, loc string, data []byte) error {
	w, err := st.Create(loc)
	if err != nil {
		return err
	}
	if _, err := w.Write(data); err != nil {
		w.Abort()
		return err
	}
	return w.Finish()
}

// RemoveAll removes loc and all below it, following no links. A missing loc is
// no error.
func RemoveAll(st Store, loc string) error {
	info, err := st.Stat(loc)
	if err != nil {
		return ignoreMissing(err)
	}
	if objects, ok := As[ObjectStore](st, loc); ok && info.IsDir {
		return removeObjects(objects, loc)
	}
	return ignoreMissing(removeTree(st, info))
}

func removeTree(st Store, info Info) error {
	if info.IsDir && !info.IsLink {
		entries, err := st.List(info.Path)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := ignoreMissing(removeTree(st, entry)); err != nil {
				return err
			}
		}
	}
	return st.Remove(info.Path)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
