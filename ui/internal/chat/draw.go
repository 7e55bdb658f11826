package chat

import (
	"fmt"
	"slices"

	"roost/app/api"
	"roost/ui/internal/look"
	"roost/ui/internal/text"
	"roost/ui/internal/widget"
)

// The narrowest windows that have room for the side panels.
const (
	listFrom    = 72
	membersFrom = 110
)

// Draw implements [session.View].
func (p *Pane) Draw(width, height int) text.Block {
	var left, right []text.Block
	room := width
	if width >= listFrom && len(p.s.Conversations) > 0 {
		w := min(26, max(18, width/5))
		left, room = []text.Block{p.drawList(w, height)}, room-w
	}
	if g := p.group(); width >= membersFrom && len(g.People) > 0 {
		w := min(26, width/6)
		right, room = []text.Block{drawMembers(g, w, height)}, room-w
	}
	composer := p.drawComposer(room, max(1, height/3))
	middle := p.drawConversation(room, height-len(composer.Lines), left == nil)
	middle.Stack(composer)
	return text.Beside(slices.Concat(left, []text.Block{middle.Fit(room, height)}, right)...)
}

// Badge is the count of unread messages beside a name.
func Badge(unread int, mention bool) string {
	if unread > 999 {
		return text.If(mention, "@") + "999+"
	}
	return text.If(unread > 0, fmt.Sprint(text.If(mention, "@"), unread))
}

func (p *Pane) drawList(width, height int) text.Block {
	box := widget.Box{Tight: true}
	w, h := box.Inside(width, height)
	headings := map[string]string{"group": "Groups", "topic": "Topics", "direct": "Direct"}
	list := p.s.Conversations
	box.Title = text.Faint(headings[list[0].Kind])
	var lines []text.Line
	open := 0
	for i, c := range list {
		if i > 0 && c.Kind != list[i-1].Kind {
			lines = append(lines, text.Faint(" "+headings[c.Kind]))
		}
		style, badge := look.Plain, text.In(look.Accent, Badge(c.Unread, c.Mentions > 0))
		switch d := p.drafts[c.Target]; {
		case c.Muted && c.Mentions == 0:
			style, badge = look.Faint, text.Faint("mute")
		case c.Unread > 0:
			style = look.Strong
		case c.Target != p.target && (d == nil && c.Draft != "" || d != nil && d.Value() != ""):
			badge = text.Faint("draft")
		}
		if c.Target == p.target {
			open = len(lines)
		}
		name := text.In(style, text.CutName(c.Target, w-2-min(1, len(badge))-badge.Width()))
		line := widget.Marked(text.Spread(name, badge, w-2), c.Target == p.target, w)
		lines = append(lines, line.OnClick(func() { p.switchTo(c.Target) }))
	}
	top := max(0, min(open-h/2, len(lines)-h))
	box.Footer = text.Faint(text.If(top+h < len(lines), "↓ more"))
	return box.Draw(text.Block{Lines: lines[top:]}, width, height)
}

func drawMembers(g api.Group, width, height int) text.Block {
	box := widget.Box{Title: text.Faint("Members")}
	w, _ := box.Inside(width, height)
	var b text.Block
	for _, m := range g.People {
		style, note := look.Name(m.Key), text.If(m.Behind > 0, fmt.Sprint(m.Behind, " due"))
		switch {
		case m.Me:
			style, note = look.Strong, "you"
		case m.Hidden:
			style, note = look.Faint, "hidden"
		}
		b.Add(text.Spread(text.In(style, text.CutName(m.Name, w-len(note)-1)), text.Faint(note), w))
	}
	return box.Draw(b, width, height)
}

func (p *Pane) drawComposer(width, height int) text.Block {
	prompt := text.In(look.Accent, " > ")
	if p.browsing {
		prompt = text.Faint(" > ")
	}
	b := p.draft().Draw(prompt, width, height)
	if p.draft().Value() == "" {
		b.Lines[0] = text.Join(prompt,
			text.Faint(text.If(p.target != "", "Write to "+p.target+", or ")+"/ for commands"))
	}
	if p.browsing {
		b.Cursor = nil
	}
	var above text.Block
	if parent := p.draft().parent; parent != nil && height > 1 {
		label := text.In(look.Accent, " ┌ reply to ")
		quote := parentWords(api.Parent{From: sender(*parent), Text: Gist(*parent)})
		above.Add(text.Join(label, text.Faint(quote)).Cut(width - 1))
	}
	above.Stack(b)
	return above
}

// replicaWords tells of the replica, unless there is none at work and nothing misses it.
func replicaWords(s api.Status) string {
	r := s.Replica
	missed := slices.ContainsFunc(s.Faults, func(f api.Fault) bool {
		return f.Code == "no-replica" || f.Code == "replica"
	})
	switch {
	case !missed && (r == nil || r.Trouble != ""):
		return ""
	case r == nil:
		return "no replica in reach"
	case r.Trouble != "":
		return "replica " + r.Trouble
	case r.Mode == "local":
		return "replica here"
	}
	return "replica " + text.Count(r.Hops, "hop") + text.If(r.Delivery != "", ", "+r.Delivery)
}

func (p *Pane) drawConversation(width, height int, alone bool) text.Block {
	c, _ := p.s.Conversation(p.target)
	box := widget.Box{Tight: true}
	w, h := box.Inside(width, height)
	if p.target != "" {
		elsewhere := 0
		for _, other := range p.s.Conversations {
			if alone && other.Target != p.target {
				elsewhere += Counted(other)
			}
		}
		news := text.If(w >= narrow, "Ctrl-G: ") + Badge(elsewhere, false) + " new elsewhere"
		box.Title = widget.Title(p.target, text.If(elsewhere > 0, news), c.Detail,
			text.If(c.ExpiryS > 0, "kept "+api.ExpiryText(c.ExpiryS)),
			text.If(c.Kind == "group", replicaWords(p.s.Status)), text.If(c.Muted, "muted"))
	}
	below := p.drawAdvice(c, w, (h+1)/2)
	below = below[:min(len(below), (h+1)/2)]
	room := h - len(below)
	p.resume()
	content := text.Block{Lines: p.history.draw(w, room)}
	if len(p.history.messages) == 0 {
		content.Lines = p.drawEmpty(c, w)
	}
	p.markSeen()
	box.Footer = p.drawEdge(c, w)
	content = content.Fit(w, room)
	content.Add(below...)
	return box.Draw(content, width, height)
}

// drawEdge is what the edge above the composer says: what is out of view, and what the draft costs.
func (p *Pane) drawEdge(c api.Conversation, width int) text.Line {
	scrolled := p.history.anchor != 0 && p.history.loaded
	count, direction := Badge(c.Unread, c.Mentions > 0)+" new", p.history.newsDirection()
	var news, keys string
	switch {
	case direction == "↓":
		news, keys = "↓ "+count, "PgDn, or End"
	case direction == "↑":
		news, keys = "↑ "+count, "Ctrl-G"+text.If(!scrolled && width >= 40, ", or End to pass over")
	case c.Unread > 0 && p.s.Away:
		news = count
	case scrolled && p.quote == nil:
		news, keys = "↓ newer", "PgDn, or End"
	}
	if p.quote == nil {
		return text.In(look.Accent, news+text.If(keys != "", ": "+keys))
	}
	return text.Join(text.In(look.Accent, text.If(news != "", news+" · ")), cost(*p.quote, width-len(news) >= 50))
}
