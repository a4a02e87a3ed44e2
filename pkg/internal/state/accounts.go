package state

import (
	"context"
	"time"
)

// accountsLock makes the serials of accounts visible in their order.
const accountsLock = "\naccounts"

// An AccountKey names one user's account at one server.
type AccountKey struct {
	User   string `json:"user"`
	Server string `json:"server"`
}

// An Account is a user's tokens for a server. The store never sees them in the clear.
type Account struct {
	AccountKey
	ConnectedAt time.Time `json:"connected_at"`

	Serial  int64  `json:"-"` // changes with each connect and disconnect, but not with a refresh
	Binding string `json:"-"` // says which entry of the server it is for
	Sealed  string `json:"-"`
}

// accounts returns the connected accounts that meet a condition.
func (t *tx) accounts(condition string, args ...any) (accounts []Account) {
	var account Account
	var connectedAt int64
	t.queryRows([]any{&account.User, &account.Server, &account.Serial, &account.Binding, &account.Sealed, &connectedAt}, func() {
		account.ConnectedAt = time.UnixMilli(connectedAt).UTC()
		accounts = append(accounts, account)
	}, "SELECT user_id, server, serial, binding, sealed, connected_at FROM accounts WHERE sealed <> '' AND "+condition+" ORDER BY user_id, server", args...)
	return accounts
}

func (t *tx) account(key AccountKey) *Account {
	if found := t.accounts("user_id = $1 AND server = $2", key.User, key.Server); found != nil {
		return &found[0]
	}
	return nil
}

// Account returns nil unless the user has connected the server.
func (s *Store) Account(ctx context.Context, key AccountKey) (account *Account, err error) {
	err = s.read(ctx, func(t *tx) { account = t.account(key) })
	return account, err
}

// Accounts returns those that a user has connected, or everyone if user is "", by user and server.
func (s *Store) Accounts(ctx context.Context, user string) (accounts []Account, err error) {
	err = s.read(ctx, func(t *tx) { accounts = t.accounts("($1 = '' OR user_id = $1)", user) })
	return accounts, err
}

// putAccount needs accountsLock.
func (t *tx) putAccount(key AccountKey, binding, sealed string) {
	t.exec(`INSERT INTO accounts VALUES ($1, $2, (SELECT COALESCE(MAX(serial), 0) + 1 FROM accounts), $3, $4, $5, '', 0)
		ON CONFLICT (user_id, server) DO UPDATE SET serial = excluded.serial, binding = excluded.binding, sealed = excluded.sealed,
			connected_at = excluded.connected_at, refresher = '', refresh_until = 0`,
		key.User, key.Server, binding, sealed, t.now())
}

// ConnectAccount stores an account in place of any that the user had at the server.
func (s *Store) ConnectAccount(ctx context.Context, account Account) error {
	return s.transact(ctx, func(t *tx) {
		t.lock(accountsLock)
		t.putAccount(account.AccountKey, account.Binding, account.Sealed)
	})
}

// DisconnectAccount deletes an account's tokens, and returns the account as it was, or nil if it deleted none.
// If ifSealed is not empty, it deletes only those very tokens.
func (s *Store) DisconnectAccount(ctx context.Context, key AccountKey, ifSealed string) (removed *Account, err error) {
	err = s.transact(ctx, func(t *tx) {
		t.lock(accountsLock)
		// This locks the row, so that no refresh can store tokens between the reading and the deletion.
		t.exec("UPDATE accounts SET refresher = refresher WHERE user_id = $1 AND server = $2", key.User, key.Server)
		removed = t.account(key)
		if removed == nil || ifSealed != "" && removed.Sealed != ifSealed {
			removed = nil
			return
		}
		t.putAccount(key, "", "")
	})
	return removed, err
}

// AccountChanges returns the accounts that were connected or disconnected after a serial, and the highest serial.
func (s *Store) AccountChanges(ctx context.Context, after int64) (changed []AccountKey, latest int64, err error) {
	err = s.read(ctx, func(t *tx) {
		changed, latest = nil, 0
		t.queryRow([]any{&latest}, "SELECT COALESCE(MAX(serial), 0) FROM accounts")
		if latest <= after {
			return
		}
		var key AccountKey
		t.queryRows([]any{&key.User, &key.Server}, func() { changed = append(changed, key) },
			"SELECT user_id, server FROM accounts WHERE serial > $1 AND serial <= $2", after, latest)
	})
	return changed, latest, err
}

// ClaimRefresh gives a refresher, for a while, the sole right to refresh an account's tokens. It reports
// false if another has that right, or if the tokens are no longer those that were read.
func (s *Store) ClaimRefresh(ctx context.Context, read Account, refresher string, lease time.Duration) (claimed bool, err error) {
	var changed int64
	err = s.transact(ctx, func(t *tx) {
		t.execCounting(&changed, `UPDATE accounts SET refresher = $1, refresh_until = $2
			WHERE user_id = $3 AND server = $4 AND sealed = $5 AND refresh_until <= $6`,
			refresher, t.after(lease), read.User, read.Server, read.Sealed, t.now())
	})
	return changed > 0, err
}

// ExtendRefresh makes a refresher's claim, if it still has it, last for the lease from now on. A lease of 0 ends it.
func (s *Store) ExtendRefresh(ctx context.Context, key AccountKey, refresher string, lease time.Duration) error {
	return s.transact(ctx, func(t *tx) {
		var until int64 // not the present time, which another replica's clock may not have reached
		if lease > 0 {
			until = t.after(lease)
		}
		t.exec("UPDATE accounts SET refresh_until = $1 WHERE user_id = $2 AND server = $3 AND refresher = $4", until, key.User, key.Server, refresher)
	})
}

// FinishRefresh stores new tokens, and ends the claim. It reports false if the account was disconnected or replaced meanwhile.
func (s *Store) FinishRefresh(ctx context.Context, read Account, sealed string) (stored bool, err error) {
	var changed int64
	err = s.transact(ctx, func(t *tx) {
		t.execCounting(&changed, "UPDATE accounts SET sealed = $1, refresher = '', refresh_until = 0 WHERE user_id = $2 AND server = $3 AND serial = $4",
			sealed, read.User, read.Server, read.Serial)
	})
	return changed > 0, err
}

// ResealAccount replaces an account's sealed text. It reports false if that is no longer the one that was read.
func (s *Store) ResealAccount(ctx context.Context, read Account, sealed string) (stored bool, err error) {
	var changed int64
	err = s.transact(ctx, func(t *tx) {
		t.execCounting(&changed, "UPDATE accounts SET sealed = $1 WHERE user_id = $2 AND server = $3 AND sealed = $4", sealed, read.User, read.Server, read.Sealed)
	})
	return changed > 0, err
}
