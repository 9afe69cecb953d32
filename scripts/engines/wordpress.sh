#!/bin/bash
# wordpress.sh PORT [DIR]: the WordPress of the drill `wordpress`, whose script WORDPRESS_SH names.
# Start: /    May be listed or not: ^/(tag|author)/[^/]+/$|^/\d{4}/(\d\d/)?$|\.pdf$    Only in its sitemap: ^/(landing-|sample-page/)
# Prints the real pages (home, posts, pages and categories, from its database). Stop: WP_DIR=DIR $WORDPRESS_SH PORT stop
set -eu
export WP_DIR=${2:-${TMPDIR:-/tmp}/engine-wordpress-$1}
bash "$WORDPRESS_SH" "$1" start >&2
bash "$WORDPRESS_SH" "$1" php '
    echo home_url("/"), "\n";
    foreach (get_posts(["post_type" => ["post", "page"], "numberposts" => -1]) as $post) echo get_permalink($post), "\n";
    foreach (get_categories() as $category) echo get_category_link($category), "\n";' | sort
