package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"mrfs/store"
)

const (
	maxKey = 1024
	// oldMarker ends the name of the empty object with which EMR marks a folder.
	oldMarker = "_$folder$"
	// noETag starts the version of an object that has none, as when a file is put
	// behind a gateway's back.
	noETag = "no ETag "
)

func validKey(key string) bool { return len(key) <= maxKey && utf8.ValidString(key) }

// describe keeps only whole seconds, since a listing has more and a header does not.
func describe(loc string, size int64, modified *time.Time, etag *string) store.Info {
	info := store.Info{Path: loc, Size: size, ModTime: time.Unix(aws.ToTime(modified).Unix(), 0)}
	info.Version = cmp.Or(strings.Trim(aws.ToString(etag), `"`), fmt.Sprint(noETag, size, info.ModTime.Unix()))
	return info
}

func (r request) head() (*s3.HeadObjectOutput, error) {
	head, err := r.api.HeadObject(r.ctx, &s3.HeadObjectInput{Bucket: r.bucket, Key: r.key})
	if err != nil && replyOf(err).status == http.StatusBadRequest {
		// Expired credentials get this too. Only the reply to a GET says so, and has them renewed.
		body, getErr := r.api.GetObject(r.ctx, &s3.GetObjectInput{Bucket: r.bucket, Key: r.key, Range: new("bytes=0-0")})
		if getErr != nil {
			return nil, getErr
		}
		_ = body.Body.Close()
	}
	return head, err
}

func (s *Store) statObject(verb, loc string) (info store.Info, err error) {
	if _, key := cut(loc); key == "" || !validKey(key) {
		return info, pathError(verb, loc, refusals["NoSuchKey"])
	}
	err = s.call(verb, loc, func(r request) error {
		head, err := r.head()
		if err == nil {
			info = describe(loc, aws.ToInt64(head.ContentLength), head.LastModified, head.ETag)
		}
		return err
	})
	return info, err
}

// Stat implements [store.Store]. If no key has the doubled slashes of loc, it
// describes the one with single slashes.
func (s *Store) Stat(loc string) (store.Info, error) {
	info, err := s.statObject("stat", loc)
	_, key := cut(loc)
	// Some tools mark a folder with an empty object of its name.
	mayBeDir := err == nil && info.Size == 0 || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errUnexplained)
	if !mayBeDir || !validKey(key+"/") {
		return info, err
	}
	page, listErr := s.listPage("stat", loc, &s3.ListObjectsV2Input{Prefix: new(prefixOf(loc)), MaxKeys: new(int32(1))})
	switch {
	case listErr == nil && (key == "" || len(page.Contents) > 0 || aws.ToBool(page.IsTruncated)):
		return store.Info{Path: loc, IsDir: true}, nil
	case listErr != nil && err != nil && (!errors.Is(err, fs.ErrPermission) || !errors.Is(listErr, fs.ErrPermission)):
		return info, listErr // it tells a missing bucket, or a wrong key, from a missing object
	case listErr != nil && err == nil && !errors.Is(listErr, fs.ErrPermission):
		return info, listErr
	case errors.Is(err, fs.ErrNotExist) && store.Join(loc) != loc:
		return s.Stat(store.Join(loc))
	}
	return info, err
}

// prefixOf returns what the keys below a directory start with.
func prefixOf(dir string) string {
	if _, key := cut(dir); key != "" {
		return key + "/"
	}
	return ""
}

// List implements [store.Store].
func (s *Store) List(dir string) ([]store.Info, error) { return s.ListPrefix(dir, "") }

// ListPrefix implements [store.PrefixLister]. Folder markers are left out. The
// key a//b is listed in a, as on a disk, and keeps both slashes in its path.
func (s *Store) ListPrefix(dir, prefix string) ([]store.Info, error) {
	entries, err := s.entries(dir, prefixOf(dir), prefix)
	slices.SortFunc(entries, func(a, b store.Info) int {
		return cmp.Or(cmp.Compare(path.Base(a.Path), path.Base(b.Path)), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Version, b.Version))
	})
	// A directory has no version, so it comes just before a marker of its name.
	return slices.CompactFunc(entries, func(a, b store.Info) bool { return a.Path == b.Path && a.Size+b.Size == 0 }), err
}

// entries lists the names that start with prefix, and follow parent in a key.
func (s *Store) entries(dir, parent, prefix string) ([]store.Info, error) {
	found, err := s.list(dir, parent+prefix, new("/"))
	if err != nil {
		return nil, err
	}
	var entries []store.Info
	// Under a prefix the listing does not show whether slashes are doubled here.
	doubled := false
	if prefix != "" {
		below, err := s.list(dir, parent+"/", new("/"))
		// A server that allows no such keys refuses the question, as may a narrow policy.
		if err != nil && !errors.Is(err, errRefused) && !errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		doubled = len(below) > 0
	}
	for _, info := range found {
		switch _, key := cut(info.Path); {
		case key == parent, info.Size == 0 && strings.HasSuffix(key, oldMarker):
		case key == parent+"/":
			doubled = true
		default:
			info.Path = strings.TrimSuffix(info.Path, "/")
			entries = append(entries, info)
		}
	}
	if !doubled {
		return entries, nil
	}
	more, err := s.entries(dir, parent+"/", prefix)
	return append(entries, more...), err
}

// ListTree implements [store.ObjectStore].
func (s *Store) ListTree(dir string) ([]store.Info, error) {
	objects, err := s.list(dir, prefixOf(dir), nil)
	slices.SortFunc(objects, func(a, b store.Info) int { return cmp.Compare(a.Path, b.Path) })
	return objects, err
}

// list returns all pages, in the server's order.
func (s *Store) list(dir, prefix string, delimiter *string) (found []store.Info, err error) {
	if !validKey(prefix) {
		return nil, nil
	}
	bucket, _ := cut(dir)
	query := &s3.ListObjectsV2Input{Prefix: &prefix, Delimiter: delimiter, MaxKeys: &s.limits.listPage}
	for {
		page, err := s.listPage("list", dir, query)
		if err != nil {
			return nil, err
		}
		for _, common := range page.CommonPrefixes {
			page.Contents = append(page.Contents, types.Object{Key: common.Prefix})
		}
		for _, object := range page.Contents {
			key := aws.ToString(object.Key)
			if page.EncodingType == types.EncodingTypeUrl {
				if key, err = url.QueryUnescape(key); err != nil {
					return nil, pathError("list", dir, err)
				}
			}
			info := store.Info{Path: scheme + bucket + "/" + key, IsDir: true}
			if !strings.HasSuffix(key, "/") {
				info = describe(info.Path, aws.ToInt64(object.Size), object.LastModified, object.ETag)
			}
			// A gateway to a disk may clean the prefix, and answer for another.
			if strings.HasPrefix(key, prefix) {
				found = append(found, info)
			}
		}
		if !aws.ToBool(page.IsTruncated) {
			return found, nil
		}
		if next := aws.ToString(page.NextContinuationToken); next == "" || next == aws.ToString(query.ContinuationToken) {
			return nil, pathError("list", dir, errors.New("the server cut the listing short, and gave no way to go on"))
		}
		query.ContinuationToken = page.NextContinuationToken
	}
}

func (s *Store) listPage(verb, loc string, query *s3.ListObjectsV2Input) (page *s3.ListObjectsV2Output, err error) {
	err = s.call(verb, loc, func(r request) (err error) {
		// XML cannot hold every character that a key can.
		query.Bucket, query.EncodingType = r.bucket, types.EncodingTypeUrl
		page, err = r.api.ListObjectsV2(r.ctx, query)
		return err
	})
	return page, err
}
