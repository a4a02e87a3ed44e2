package state

import "time"

// A quota limits the bytes of the replies that are stored for write keys.
type quota struct{ perUser, total int64 }

var defaultQuota = quota{perUser: 32 << 20, total: 512 << 20}

// fitsQuota reports whether a user may store so many more bytes. Users don't wait for each other,
// so on PostgreSQL the total can be passed by the replies that are being stored at that moment.
func (t *tx) fitsQuota(limit quota, user string, size int64) bool {
	var byUser, total int64
	t.queryRow([]any{&byUser, &total}, `SELECT COALESCE(SUM(bytes) FILTER (WHERE user_id = $1), 0), COALESCE(SUM(bytes), 0)
		FROM reply_usage WHERE expires > $2`, user, t.now())
	return byUser+size <= limit.perUser && total+size <= limit.total
}

// fitsUsersQuota is fitsQuota without the total, which takes longer the more users there are.
func (t *tx) fitsUsersQuota(limit quota, user string, size int64) bool {
	var byUser int64
	t.queryRow([]any{&byUser}, "SELECT COALESCE(SUM(bytes), 0) FROM reply_usage WHERE user_id = $1 AND expires > $2", user, t.now())
	return byUser+size <= limit.perUser
}

// chargeQuota counts a reply until the end of the hour in which it expires, so a user has about one row for each hour.
func (t *tx) chargeQuota(user string, size int64) {
	expires := t.time.Add(KeyLifetime + time.Hour).Truncate(time.Hour)
	t.exec(`INSERT INTO reply_usage VALUES ($1, $2, $3)
		ON CONFLICT (user_id, expires) DO UPDATE SET bytes = reply_usage.bytes + excluded.bytes`, user, expires.UnixMilli(), size)
}
