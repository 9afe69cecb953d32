"""Long checks of the promises about failure and time. Run them with scripts/drill."""
