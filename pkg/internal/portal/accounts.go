package portal

import (
	"net/http"

	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/oauth"
	"github.com/mcpgate/mcpgate/pkg/internal/state"
	"github.com/mcpgate/mcpgate/pkg/internal/web"
)

type accountsView struct {
	Accounts []core.Account `json:"accounts"`
	// IsForAnother says that the link which led here was made for another user.
	IsForAnother bool `json:"for_another"`
}

type accountOrder struct {
	Server string `json:"server"`
}

// addAccounts serves the page on which people connect their own accounts at servers. All that it does, it does for
// whoever has signed in. A link only says which server to show, and whom it was meant for.
func (p *portal) addAccounts() {
	p.page(oauth.AccountsPage, "Accounts")
	p.navigation("GET /"+oauth.CallbackPath("{server}"), p.finishConnect)
	p.api("GET /api/accounts", p.listAccounts)
	p.api("POST /api/connect", p.beginConnect)
	p.api("POST /api/disconnect", p.disconnect)
}

func (p *portal) listAccounts(w http.ResponseWriter, r *http.Request, who visitor) {
	if meantFor := r.URL.Query().Get("for"); meantFor != "" && meantFor != oauth.LinkTag(who.ID) {
		_ = web.Send(w, accountsView{IsForAnother: true}) // it fails only if the browser has gone
		return
	}
	accounts, err := p.Accounts(r.Context(), who.User)
	if err != nil {
		p.Log.Error().Err(err).Msg("can't read a user's accounts")
		http.Error(w, errNoDatabase.Error(), http.StatusServiceUnavailable)
		return
	}
	_ = web.Send(w, accountsView{Accounts: accounts}) // likewise
}

func (p *portal) beginConnect(w http.ResponseWriter, r *http.Request, who visitor) {
	web.Act(w, r, func(order accountOrder) error {
		address, err := p.BeginConnect(r.Context(), who.User, order.Server, p.cookie(r, sessionCookie))
		if err != nil {
			return p.accountFailed(who, err)
		}
		return web.Send(w, map[string]string{"url": address})
	})
}

func (p *portal) finishConnect(w http.ResponseWriter, r *http.Request, who visitor) {
	server := r.PathValue("server")
	if err := p.FinishConnect(r.Context(), who.User, server, p.cookie(r, sessionCookie), r.URL.Query()); err != nil {
		p.tell(w, http.StatusBadRequest, "Not connected", p.accountFailed(who, err).Error())
		return
	}
	http.Redirect(w, r, p.Settings.PageURL(oauth.AccountsPage+"/"+server), http.StatusSeeOther)
}

func (p *portal) disconnect(w http.ResponseWriter, r *http.Request, who visitor) {
	web.Act(w, r, func(order accountOrder) error {
		done, err := p.Disconnect(r.Context(), state.AccountKey{User: who.ID, Server: order.Server}, who.ID)
		if err != nil {
			return p.accountFailed(who, err)
		}
		return web.Send(w, map[string]bool{"revoked": done.NotRevoked == nil})
	})
}

// accountFailed logs an error, and returns what the user may see of it.
func (p *portal) accountFailed(who visitor, err error) error {
	p.Log.Warn().Str("user", who.ID).Err(err).Msg("an account was not changed")
	return oauth.WithoutDatabaseDetail(err)
}
