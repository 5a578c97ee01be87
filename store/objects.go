package store

import "slices"

// A PrefixLister is a Store that can list a part of a directory for less than the whole.
type PrefixLister interface {
	// ListPrefix is List for the names that start with prefix.
	ListPrefix(dir, prefix string) ([]Info, error)
}

// A Prefetcher is a File that reads faster if it is told what will be read.
type Prefetcher interface {
	// Expect says that a range will be read in order, until done is called.
	Expect(off, length int64) (done func())
}

// An ObjectStore holds whole objects under flat keys, as S3 does. It departs from
// [Store] in these ways:
//
//   - A directory exists while an object lies below it. Mkdir does nothing, and
//     List finds a missing directory empty.
//   - A file shows at Finish, whole, and it is Finish that finds its name taken.
//   - To Remove what is missing is no error.
//   - Rename fails with [errors.ErrUnsupported]. In its place a file can be
//     uploaded now and shown later.
type ObjectStore interface {
	Store
	// ListTree returns every object below dir, sorted by path. An object that
	// only marks a folder has IsDir set, and a path that ends in a slash.
	ListTree(dir string) ([]Info, error)
	// RemoveMany removes objects of one bucket, in no order.
	RemoveMany(locs []string) error
	// Get returns a small object, in one step.
	Get(loc string) ([]byte, error)
	// Put makes loc hold data, in one step, whatever it held.
	Put(loc string, data []byte) error
	// Upload starts a file that does not show until it is completed. It takes up
	// room until it is completed or aborted, even if this process dies.
	Upload(loc string) (UploadWriter, error)
	// Complete shows a finished upload, and may be repeated. It fails with
	// [fs.ErrNotExist] if the upload was aborted, and, unless overwrite is set,
	// with [fs.ErrExist] if another object has the name.
	Complete(u Upload, overwrite bool) error
	// CheckUpload fails with [fs.ErrNotExist] unless the upload still waits.
	CheckUpload(u Upload) error
	// Abort drops an upload, if it still waits.
	Abort(u Upload) error
	// AbortAll drops every upload to loc, whoever began it. It also drops those
	// below loc, if the server can list them.
	AbortAll(loc string) error
}

// An UploadWriter writes the bytes of an upload.
type UploadWriter interface {
	Writer
	// Upload has its Ticket once Finish has succeeded.
	Upload() Upload
}

// An Upload is all that another process needs to complete a file. It holds no secret.
type Upload struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Ticket is opaque.
	Ticket string `json:"ticket"`
	// Strays means that a lost reply may have left other uploads to Path, which only AbortAll finds.
	Strays bool `json:"strays,omitempty"`
}

// removeObjects removes the objects at once, and then the folders' markers from
// the inside out, which a server that keeps real directories insists on.
func removeObjects(st ObjectStore, dir string) error {
	objects, err := st.ListTree(dir)
	if err != nil {
		return err
	}
	var files []string
	for _, object := range objects {
		if !object.IsDir {
			files = append(files, object.Path)
		}
	}
	err = st.RemoveMany(files)
	for _, object := range slices.Backward(objects) {
		if object.IsDir && err == nil {
			err = st.Remove(object.Path)
		}
	}
	return err
}
