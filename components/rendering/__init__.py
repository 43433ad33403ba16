"""Pictures of domains: for Gymnasium's `render`, for animations, and for the live page."""

from components.rendering.animation import save_animation
from components.rendering.camera import Camera, Shot
from components.rendering.scene import Scene

__all__ = ["Camera", "Scene", "Shot", "save_animation"]
