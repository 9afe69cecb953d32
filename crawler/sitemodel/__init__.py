"""What a site's templates are, and which of its URLs a sitemap should list. Nothing here does I/O.

A site of 50,000 pages is a dozen templates, one menu and a few parameters. Three things are learned from it:

| Learned                                   | From                                  | In              |
|-------------------------------------------|---------------------------------------|-----------------|
| *Page types*: product, article, listing   | class names, or else paths            | `page_types.py` |
| The *frame*: menus, footers, sidebars     | what most pages of a type repeat      | `frame.py`      |
| *URL families*: /shop/*?sort, */reviews/  | a type with parameter names or suffix | `families.py`   |

The sitemap is then the smallest set of URLs that shows all of the site's content. Plain paths come first, and a family
joins them if its members show something that no URL so far does. Any other family is a *view*. `judge.py` has the
order of the steps, and `verdicts.py` the rules for a family.

During the crawl, `sampling.py` stops requesting a family once a sample has shown nothing new.
"""
