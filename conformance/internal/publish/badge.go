package publish

import (
	"fmt"
	"io"

	"github.com/tfjoblab/tfjoblab/conformance/report"
)

const badgeFormat = `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="20" role="img" aria-label="TFJob conformance: %[2]s">
  <title>TFJob conformance: %[2]s</title>
  <rect width="%[1]d" height="20" rx="3" fill="%[3]s"/>
  <path d="M3 0h119v20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3z" fill="#444"/>
  <g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">
    <text x="61" y="14">TFJob conformance</text>
    <text x="%[4]d" y="14">%[2]s</text>
  </g>
</svg>
`

// writeBadge holds only words of ours, so there is nothing to escape.
func (b brief) writeBadge(w io.Writer) error {
	const labelWidth = 122
	text := b.Headline()
	if !b.Partial {
		text += fmt.Sprintf(", %d/%d recommended", b.Score().Passed, b.Score().Of)
	}
	width := 6*len(text) + 12
	colour := map[report.Verdict]string{report.Certified: "#1a7f37", report.Denied: "#cf222e", report.Incomplete: "#6e7781"}[b.Overall()]
	if b.Hardened {
		colour = "#0550ae"
	}
	_, err := fmt.Fprintf(w, badgeFormat, labelWidth+width, text, colour, labelWidth+width/2)
	return err
}
