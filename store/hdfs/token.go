package hdfs

import (
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"mrfs/internal/format/container"
)

// tokenVariable names a file of delegation tokens, for Hadoop's client as for us.
const tokenVariable = "HADOOP_TOKEN_FILE_LOCATION"

// givenTokens returns this process's tokens for HDFS, sorted by their services.
func givenTokens() ([]*gohdfs.Token, error) {
	file := os.Getenv(tokenVariable)
	if file == "" {
		return nil, nil
	}
	given, err := gohdfs.LoadCredentialsFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; write it with hdfs fetchdt", tokenVariable, err)
	}
	tokens := slices.SortedFunc(maps.Values(given.Tokens), func(a, b *gohdfs.Token) int { return strings.Compare(a.Service, b.Service) })
	return slices.DeleteFunc(tokens, func(t *gohdfs.Token) bool { return t.Kind != gohdfs.HDFSDelegationTokenKind }), nil
}

// tokenFile is the format of Hadoop's Credentials.writeTokenStorageFile, with no secret keys.
func tokenFile(tokens []*gohdfs.Token) []byte {
	data := container.AppendVInt([]byte("HDTS\x00"), int64(len(tokens)))
	for _, t := range tokens {
		alias := t.Service
		for _, part := range []string{alias, string(t.Identifier), string(t.Password), t.Kind, t.Service} {
			data = append(container.AppendVInt(data, int64(len(part))), part...)
		}
	}
	return container.AppendVInt(data, 0)
}

// tokenFor returns the token that a cluster has issued, or nil.
func (c *config) tokenFor(authority string, tokens []*gohdfs.Token) *gohdfs.Token {
	if len(tokens) == 0 {
		return nil
	}
	for _, service := range c.tokenServices(authority) {
		if i := slices.IndexFunc(tokens, func(t *gohdfs.Token) bool { return strings.EqualFold(t.Service, service) }); i >= 0 {
			return tokens[i]
		}
	}
	return nil
}

// tokenServices are the names that a token may have for a cluster. The first is
// the one that Hadoop's client looks for.
func (c *config) tokenServices(authority string) (services []string) {
	const logical = "ha-hdfs:"
	addresses, _ := c.namenodes(authority) // connect reports that there are none
	if c.isNameservice(authority) && c.values["dfs.ha.namenodes."+authority] != "" {
		services = append(services, logical+authority)
	}
	for _, address := range addresses {
		byNumber := numericAddresses(address)
		if strings.EqualFold(c.values["hadoop.security.token.service.use_ip"], "false") {
			services = slices.Concat(services, []string{address}, byNumber)
		} else {
			services = slices.Concat(services, byNumber, []string{address})
		}
	}
	for _, name := range c.nameservices() {
		if members, _ := c.namenodes(name); name == authority || slices.Contains(members, authority) {
			services = append(services, logical+name)
		}
	}
	return services
}

// numericAddresses looks up host:port. IPv4 comes first, as in Java.
func numericAddresses(address string) (found []string) {
	host, port := splitAddress(address)
	ips, _ := net.LookupIP(host) // a token may still have the name
	slices.SortStableFunc(ips, func(a, b net.IP) int { return len(b.To4()) - len(a.To4()) })
	for _, ip := range ips {
		found = append(found, net.JoinHostPort(ip.String(), port))
	}
	return found
}

// allowsTokens reports whether the NameNode takes calls that are neither signed
// nor encrypted, which are all that the library makes with a token.
func (c *config) allowsTokens() bool {
	return strings.Contains(strings.ToLower(c.get("hadoop.rpc.protection", "authentication")), "authentication")
}
