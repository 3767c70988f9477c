"""Saliency: Captum's attributions, as images and as statistics."""
