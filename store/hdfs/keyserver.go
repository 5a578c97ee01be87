package hdfs

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"reflect"
	"strings"
	"time"
)

// The key for a file in an encryption zone comes from a key server, Hadoop's KMS.
// The library asks it whenever such a file is opened or created.

// limitKeyServer gives those requests the time limit that the library has no option for.
func (c *client) limitKeyServer(limit time.Duration) {
	if web := field(reflect.ValueOf(c.Client), "http"); web.IsValid() && web.Type() == reflect.TypeFor[http.Client]() {
		(*http.Client)(web.Addr().UnsafePointer()).Timeout = limit
	}
}

// blameKeyServer explains the library's error from opening or creating a file, if it is the key server's.
func (c *client) blameKeyServer(err error) error {
	failed, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err
	}
	const zone = "it is in an encryption zone, "
	text, asked := strings.CutPrefix(strings.Join(strings.Fields(failed.Err.Error()), " "), "kms: ")
	network, unanswered := errors.AsType[*net.OpError](err)
	timeout, timed := errors.AsType[net.Error](err)
	switch {
	case strings.HasPrefix(text, "fail to get KMS address"), strings.HasPrefix(text, "not supported C"), strings.HasPrefix(text, "unexpected key size"):
		return final{because(errors.ErrUnsupported, zone+"and only 128-bit AES keys from a kms:// server are supported (%s); copy it out with hadoop distcp", text)}
	case !asked:
		return err
	case unanswered:
		return dataFailure{fmt.Errorf(zone+"and the key server cannot be reached: %w", network)}
	case timed && timeout.Timeout():
		return dataFailure{fmt.Errorf(zone+"and the key server was silent: %s", text)}
	case c.token != nil:
		return final{because(fs.ErrPermission, zone+"and the key server gave no key (%s); it cannot be asked with a delegation token, so run this where you have a Kerberos ticket", text)}
	}
	return final{because(fs.ErrPermission, zone+"and the key server gave %s no key (%s); check the key's ACL there", c.User(), text)}
}
