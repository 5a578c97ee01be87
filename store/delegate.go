package store

// A Delegator is a Store whose user other machines can act as only with credentials that it lends them.
type Delegator interface {
	// Delegate puts credentials for what the store has reached so far in dir, a
	// private local directory which those machines share. Their processes need the
	// variables in env, which hold no secret. The credentials last until revoke is called.
	Delegate(dir string) (env []string, revoke func(), err error)
}

// Delegate lends st's credentials, if it has any to lend. See [Delegator].
func Delegate(st Store, dir string) (env []string, revoke func(), err error) {
	if delegator, ok := As[Delegator](st, dir); ok {
		return delegator.Delegate(dir)
	}
	return nil, func() {}, nil
}

// Delegate implements [Delegator], for all the stores.
func (m Mux) Delegate(dir string) (env []string, revoke func(), err error) {
	var revokers []func()
	revoke = func() {
		for _, revokeOne := range revokers {
			revokeOne()
		}
	}
	for _, st := range m {
		more, revokeOne, err := Delegate(st, dir)
		if err != nil {
			revoke()
			return nil, nil, err
		}
		env, revokers = append(env, more...), append(revokers, revokeOne)
	}
	return env, revoke, nil
}
